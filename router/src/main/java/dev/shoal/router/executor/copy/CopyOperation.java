package dev.shoal.router.executor.copy;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.SqlConnection.ByteSink;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.lexer.Statement;
import java.util.Optional;

/** A COPY that has begun. The kind says what the client must be told next. */
public sealed interface CopyOperation {
    /** Takes the client's data, cut anywhere. */
    non-sealed interface In extends CopyOperation {
        boolean binary();

        int columns();

        void data(byte[] bytes, int offset, int length);

        /** Ends the data, and returns the command tag. */
        String done();

        /** Frees the connections after an error from either side. It may be called more than once. */
        void fail();
    }

    non-sealed interface Out extends CopyOperation {
        boolean binary();

        int columns();

        /** Writes the data, one CopyData message at a time, and returns the command tag. */
        String run(ByteSink client);
    }

    /** The data came from a file or a program on the coordinator. */
    record Finished(String tag) implements CopyOperation {}

    /** Empty where the coordinator can run the statement as it is. */
    static Optional<CopyOperation> start(Statement statement, CopyStatement copy, Execution execution) {
        execution.coordinator().join(AccessMode.READ).describe(statement.text(), new int[0]);

        return switch (copy.source()) {
            case CopyStatement.Query query -> CopyOut.ofQuery(copy, query, execution);
            case CopyStatement.Table named -> {
                Optional<Relation> relation =
                        execution.statement().planContext().relation(named.name());
                yield switch (relation.orElse(null)) {
                    case DistributedTable table
                    when copy.load() -> Optional.of(new CopyInRequest(copy, named, table, execution).start());
                    case DistributedTable table -> Optional.of(CopyOut.ofTable(copy, named, table, execution));
                    case ReferenceTable table
                    when copy.load() ->
                        Optional.of(CoordinatorCopyIn.ofReferenceTable(statement, copy, named, table, execution));
                    case null, default -> Optional.empty();
                };
            }
        };
    }
}

package dev.shoal.router.planner.operator;

import dev.shoal.sql.ast.query.Query;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table, or a view that only the coordinator can read.
 *
 * @param sample the TABLESAMPLE clause
 * @param lock how the rows that reach the nearest {@link LockRows} above are locked
 */
public record Scan(
        TableInstance table,
        List<ColumnId> outputs,
        @Nullable Scalar sample,
        @Nullable Lock lock) implements Operator {
    public record Lock(Query.Lock.Strength strength, Query.Lock.WaitPolicy waitPolicy) {
        /** Returns the lock that results if two clauses apply to one table. */
        public Lock combine(@Nullable Lock other) {
            return other == null
                    ? this
                    : new Lock(
                            Collections.max(List.of(strength, other.strength)),
                            Collections.max(List.of(waitPolicy, other.waitPolicy)));
        }

        /** @param alias as SQL */
        public String toSql(String alias) {
            String policy = waitPolicy == Query.Lock.WaitPolicy.WAIT
                    ? ""
                    : " " + waitPolicy.name().replace('_', ' ');
            return "FOR " + strength.name().replace('_', ' ') + " OF " + alias + policy;
        }
    }

    public Scan(TableInstance table) {
        this(table, table.getAllColumns(), null, null);
    }

    @Override
    public List<Scalar> expressions() {
        return sample == null ? List.of() : List.of(sample);
    }

    @Override
    public Operator map(Mapper mapper) {
        List<ColumnId> columns = mapper.mapColumns(outputs);
        return sample == null && columns.equals(outputs)
                ? this
                : new Scan(table, columns, sample == null ? null : mapper.mapScalar(sample), lock);
    }
}

package dev.shoal.router.session.command;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.state.PreparedStatementRegistry;
import dev.shoal.router.session.state.SessionState;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Supplies the rows of {@code pg_prepared_statements}. The coordinator's own view would list the router's statements. */
final class PreparedStatementView {
    private static final String SET_ROWS = """
            SELECT pg_catalog.set_config('shoal.prepared_statements', pg_catalog.json_agg(s)::pg_catalog.text, true)
            FROM (SELECT *, 0 AS generic_plans, 0 AS custom_plans
                  FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.text[]),
                                  pg_catalog.unnest($3::pg_catalog.text[]), pg_catalog.unnest($4::pg_catalog.text[]),
                                  pg_catalog.unnest($5::pg_catalog.text[]), pg_catalog.unnest($6::pg_catalog.bool[]))
                      AS r (name, statement, prepare_time, parameter_types, result_types, from_sql)) s""";

    private PreparedStatementView() {}

    /** Queues a statement that passes the rows to the view until the coordinator's transaction ends. */
    static void queueRows(SessionState session, Backend coordinator) {
        List<PreparedStatementRegistry.Entry> entries = session.preparedStatements.getNamedEntries();
        coordinator.queue(
                SET_ROWS,
                RowSink.DISCARD,
                entries.stream().map(PreparedStatementRegistry.Entry::name).toList(),
                entries.stream()
                        .map(PreparedStatementRegistry.Entry::sourceText)
                        .toList(),
                entries.stream()
                        .map(PreparedStatementRegistry.Entry::prepareTime)
                        .toList(),
                entries.stream()
                        .map(entry -> formatOids(Arrays.stream(entry.prepared().types)))
                        .toList(),
                entries.stream()
                        .map(entry -> entry.description().returnsRows()
                                ? formatOids(entry.description().fields().stream()
                                        .mapToInt(StatementDescription.Field::type))
                                : null)
                        .toList(),
                entries.stream().map(PreparedStatementRegistry.Entry::fromSql).toList());
    }

    private static String formatOids(IntStream oids) {
        return oids.mapToObj(Integer::toUnsignedString).collect(Collectors.joining(",", "{", "}"));
    }
}

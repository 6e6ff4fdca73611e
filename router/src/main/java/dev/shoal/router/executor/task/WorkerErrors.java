package dev.shoal.router.executor.task;

import static dev.shoal.sql.ShoalException.DETAIL;
import static dev.shoal.sql.ShoalException.MESSAGE;
import static dev.shoal.sql.ShoalException.POSITION;
import static dev.shoal.sql.ShoalException.SCHEMA;
import static dev.shoal.sql.ShoalException.WHERE;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.regex.Pattern;

/** Restates a worker's error in terms of what the user wrote. */
public final class WorkerErrors {
    private static final String STALE = "shoal_epoch";
    /** The constraint name with which a worker routine asks for the statement to be repeated. */
    private static final String CONCURRENT_CHANGE = "shoal_concurrent_change";

    private static final Pattern SHARD_SCHEMA = Pattern.compile("\\bshoal_\\d+_(?=[^\\s\"]*\"?\\.)|^shoal_\\d+_");

    private WorkerErrors() {}

    public static ShoalException translate(ShoalException error) {
        SqlState state = error.sqlState();
        if ((state.equals(SqlState.INVALID_SCHEMA_NAME) || state.equals(SqlState.UNDEFINED_OBJECT))
                && error.message().contains(STALE + "_")) {
            return staleCatalog();
        }
        if (CONCURRENT_CHANGE.equals(error.field(ShoalException.CONSTRAINT))) {
            return error.with(WHERE, null).withReason(ShoalException.Reason.CONCURRENT_CHANGE);
        }
        if (state.equals(SqlState.UNDEFINED_TABLE) && (error.field(WHERE) != null || error.field('q') != null)) {
            return ShoalException.refuse(
                            "a function or trigger on a shard uses a relation that is not there: " + error.message(),
                            "Make that table a reference table, or do this work in the application.")
                    .with(WHERE, error.field(WHERE));
        }
        ShoalException restated = error.with(POSITION, null);
        for (char field : new char[] {SCHEMA, MESSAGE, DETAIL}) {
            String text = error.field(field);
            if (text != null && text.contains("shoal_")) {
                restated = restated.with(field, SHARD_SCHEMA.matcher(text).replaceAll(""));
            }
        }
        return ShardGroup.explainMisplacedRow(restated);
    }

    /** What the client sees if the statement cannot be tried again. */
    public static ShoalException staleCatalog() {
        return ShoalException.of(
                        SqlState.SERIALIZATION_FAILURE,
                        "the schema or the placement of shards changed during the transaction")
                .with(ShoalException.HINT, "Run the transaction again.")
                .withReason(ShoalException.Reason.STALE_CATALOG);
    }

    public static boolean isStaleCatalog(ShoalException error) {
        return error.reason() == ShoalException.Reason.STALE_CATALOG;
    }
}

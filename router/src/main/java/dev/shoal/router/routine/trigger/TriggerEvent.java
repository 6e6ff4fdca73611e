package dev.shoal.router.routine.trigger;

import dev.shoal.router.routine.runtime.TextFormat;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One firing that a companion trigger has captured.
 *
 * @param tableName the table or partition that was written
 */
record TriggerEvent(
        TriggerEvent.TriggerKey trigger,
        String tableName,
        boolean before,
        boolean rowLevel,
        String operation,
        @Nullable String oldRow,
        @Nullable String newRow) {

    /** A trigger, by the relation that defines it. */
    record TriggerKey(String schema, String table, String name) {
        static TriggerKey of(TargetRelation relation, Trigger trigger) {
            return new TriggerKey(relation.name().schema(), relation.name().name(), trigger.name());
        }

        static TriggerKey of(List<@Nullable String> fields) {
            return new TriggerKey(getField(fields, 0), getField(fields, 1), getField(fields, 2));
        }
    }

    /** Parses what {@code shoal.capture_trigger_event} writes. */
    static TriggerEvent parse(String payload) {
        List<@Nullable String> fields = TextFormat.parseArray(payload, ',', 0);
        return new TriggerEvent(
                TriggerKey.of(fields),
                getField(fields, 3),
                getField(fields, 4).equals("BEFORE"),
                getField(fields, 5).equals("ROW"),
                getField(fields, 6),
                fields.get(7),
                fields.get(8));
    }

    static TriggerEvent forStatement(TargetRelation relation, Trigger trigger, String operation) {
        return new TriggerEvent(
                TriggerKey.of(relation, trigger),
                relation.name().name(),
                trigger.type().isBefore(),
                false,
                operation,
                null,
                null);
    }

    private static String getField(List<@Nullable String> fields, int index) {
        return Objects.requireNonNull(fields.get(index));
    }
}

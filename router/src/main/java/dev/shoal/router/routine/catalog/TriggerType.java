package dev.shoal.router.routine.catalog;

import java.util.Map;

/** The timing, the level and the events of a trigger: the bits of {@code pg_trigger.tgtype}. */
public record TriggerType(int bits) {
    private static final int ROW = 1;
    private static final int BEFORE = 2;
    private static final int INSTEAD = 64;
    private static final Map<String, Integer> EVENTS = Map.of("INSERT", 4, "DELETE", 8, "UPDATE", 16, "TRUNCATE", 32);

    public boolean isRowLevel() {
        return (bits & ROW) != 0;
    }

    public boolean isBefore() {
        return (bits & BEFORE) != 0;
    }

    public boolean isInsteadOf() {
        return (bits & INSTEAD) != 0;
    }

    /** Whether the trigger runs before a row is written, or in place of that. */
    public boolean interceptsRows() {
        return isRowLevel() && (isBefore() || isInsteadOf());
    }

    /** @param operation as in TG_OP */
    public boolean firesOn(String operation) {
        return (bits & EVENTS.getOrDefault(operation, 0)) != 0;
    }

    public boolean sharesEventWith(TriggerType other) {
        return EVENTS.keySet().stream().anyMatch(operation -> firesOn(operation) && other.firesOn(operation));
    }

    /** Returns the value of TG_WHEN. */
    public String getTiming() {
        return isInsteadOf() ? "INSTEAD OF" : isBefore() ? "BEFORE" : "AFTER";
    }
}

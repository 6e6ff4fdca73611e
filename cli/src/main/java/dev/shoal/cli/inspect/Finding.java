package dev.shoal.cli.inspect;

import dev.shoal.local.client.TextTable;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.function.Supplier;

/** @param isFault false for advice, which does not fail the check */
record Finding(boolean isFault, String what, String fix) {
    static Finding fault(String what, String fix) {
        return new Finding(true, what, fix);
    }

    static Finding advice(String what, String fix) {
        return new Finding(false, what, fix);
    }

    /** The findings of a check. One that could not be made has not passed. */
    static List<Finding> of(String subject, Supplier<List<Finding>> check) {
        try {
            return check.get();
        } catch (ShoalException e) {
            return List.of(fault(
                    "could not check " + subject + ": " + e.message(),
                    "Mend that, or run the check as a role that may read every row."));
        }
    }

    @Override
    public String toString() {
        return (isFault ? "FAULT   " : "advice  ") + TextTable.printable(what) + "\n        Fix: "
                + TextTable.printable(fix);
    }
}

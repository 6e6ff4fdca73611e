package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.ShoalException;
import java.util.Locale;

/** The run-time checks that {@code plpgsql.extra_errors} and {@code plpgsql.extra_warnings} enable. */
record ExtraChecks(RoutineContext context) {
    private static final String ERRORS = "plpgsql.extra_errors";
    private static final String WARNINGS = "plpgsql.extra_warnings";

    boolean isEnabled(String check) {
        return isListed(check, ERRORS) || isListed(check, WARNINGS);
    }

    /** Throws {@code violation}, sends it as a warning, or ignores it. */
    void report(String check, ShoalException violation) {
        if (isListed(check, ERRORS)) {
            throw violation;
        } else if (isListed(check, WARNINGS)) {
            context.getRunner()
                    .sendNotice(violation
                            .with(ShoalException.SEVERITY, "WARNING")
                            .with('V', "WARNING")
                            .fields());
        }
    }

    private boolean isListed(String check, String setting) {
        String checks = context.getPlpgsqlSetting(setting).toLowerCase(Locale.ROOT);
        return checks.equals("all") || checks.contains(check);
    }
}

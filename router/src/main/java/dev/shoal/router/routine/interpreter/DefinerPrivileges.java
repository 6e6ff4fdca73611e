package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.ShoalException;
import java.util.Optional;

/**
 * Decides whether a SECURITY DEFINER routine may be interpreted. The router gets its owner's privileges by setting the role, which
 * takes a session user who may do so. Unlike PostgreSQL's own switch, that one can be undone by the code that runs under it.
 */
public final class DefinerPrivileges {
    private record Key(String owner) {}

    private DefinerPrivileges() {}

    /** Returns why the session cannot run as the routine's owner. */
    public static Optional<String> findObstacle(Routine routine, RoutineContext context) {
        if (!routine.securityDefiner()
                || routine.owner().equals(context.getPlanContext().role())) {
            return Optional.empty();
        }
        return context.getMetadata(
                new Key(routine.owner()),
                () -> Optional.ofNullable(context.getCoordinator()
                        .queryRow("SELECT shoal.find_definer_obstacle($1)", routine.owner())
                        .nullable(0)));
    }

    static void checkRoleSwitch(Routine routine, RoutineContext context) {
        findObstacle(routine, context).ifPresent(obstacle -> {
            throw ShoalException.refuse(
                    "SECURITY DEFINER routine " + routine.signature() + " uses distributed tables, and " + obstacle,
                    "Call it as its owner \"" + routine.owner()
                            + "\", or through a proxy whose service login is that role, or make it SECURITY INVOKER.");
        });
        // PostgreSQL changes current_user alone, so routines use this setting to identify their caller.
        if (context.getRoutines().getSummary(routine.oid()).readsRoleSetting()) {
            throw ShoalException.refuse(
                    "SECURITY DEFINER routine " + routine.signature()
                            + " uses distributed tables, and reads the setting \"role\", which would show its owner",
                    "Pass the caller's role as an argument, or make the routine SECURITY INVOKER.");
        }
    }
}

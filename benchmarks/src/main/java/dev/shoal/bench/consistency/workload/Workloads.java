package dev.shoal.bench.consistency.workload;

import java.sql.SQLException;
import java.util.List;

/** The list of workloads, and what they share. */
public final class Workloads {
    /** Stands for SQLSTATE 40001 where PostgreSQL does not raise it. Only a fault justifies it. */
    public static final String READ_COMMITTED_SERIALIZATION_FAILURE = "40001 at READ COMMITTED";

    private Workloads() {}

    /** Returns the workloads named in {@code names}, or all if it is empty. */
    public static List<Workload> create(List<String> names) {
        List<Workload> workloads = List.of(new AppendWorkload(), new ConstraintWorkload());
        List<String> knownNames = workloads.stream().map(Workload::getName).toList();
        if (!knownNames.containsAll(names)) {
            throw new IllegalArgumentException("--workloads is " + names + ", but must be among " + knownNames);
        }
        return workloads.stream()
                .filter(workload -> names.isEmpty() || names.contains(workload.getName()))
                .toList();
    }

    /** Whether a commit that failed with {@code error} may have taken effect. Any other error promises a rollback. */
    public static boolean isConnectionFailure(SQLException error) {
        String sqlState = error.getSQLState();
        return sqlState == null || sqlState.startsWith("08") || sqlState.startsWith("57P");
    }
}

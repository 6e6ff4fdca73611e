package dev.shoal.router.admin;

import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.router.admin.rebalance.RebalanceJob;
import dev.shoal.router.admin.rebalance.RebalanceJobRunner;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.LinkedHashSet;
import java.util.Set;

/** Carries out what the functions under {@code cluster/} ask for. One instance serves one statement. */
public final class ClusterRequests {
    private final Execution execution;
    private final ClusterContext cluster;

    /** The jobs that the statement stands for, so that cancelling it cancels them. */
    private final Set<Long> own = new LinkedHashSet<>();

    public ClusterRequests(Execution execution) {
        this.execution = execution;
        this.cluster = execution.transaction().participants().cluster();
    }

    public void carryOut(SchemaChange.Request request) {
        switch (request.name()) {
            case "start_job" -> {
                // After a transaction block, RebalanceJobRunner.resume finds the job.
                if (execution.statement().isWholeTransaction()) {
                    execution.statement().afterCommit(() -> RebalanceJobRunner.start(cluster));
                }
            }
            case "run_job" -> {
                if (own.isEmpty()) {
                    afterCommit(this::runOwnJobs);
                }
                own.add(argument(request));
            }
            case "await_job" -> afterCommit(() -> await(argument(request)));
            case "verify_node" ->
                NodeVerifier.verifyPrimary(execution.coordinator(), execution.transaction(), argument(request));
            case "verify_secondary_node" ->
                NodeVerifier.verifySecondary(execution.coordinator(), execution.transaction(), argument(request));
            case "verify_removed_node" ->
                NodeVerifier.verifyNoDecisionIsNeeded(
                        execution.coordinator(), execution.transaction(), argument(request));
            case "reload_addresses" -> execution.statement().catalogChanged();
            default -> throw ShoalException.refuse("this router cannot do \"" + request.name() + "\"", "Upgrade it.");
        }
    }

    private static long argument(SchemaChange.Request request) {
        String text = String.join(",", request.arguments());
        if (!text.matches("\\d{1,18}")) {
            throw ShoalException.of(
                    SqlState.INVALID_PARAMETER_VALUE, "the request " + request.name() + " takes one id");
        }
        return Long.parseLong(text);
    }

    private void afterCommit(Runnable action) {
        if (!execution.statement().isWholeTransaction()) {
            throw ShoalException.refuse(
                    "cannot wait for shards to move inside a transaction block, since a move commits as it goes",
                    "Send the statement by itself, with autocommit on.");
        }
        execution.statement().afterCommit(action);
    }

    private void runOwnJobs() {
        RebalanceJobRunner.start(cluster);
        try {
            own.forEach(this::await);
        } catch (ShoalException e) {
            RebalanceJob.cancel(cluster, own);
            throw e;
        }
    }

    private void await(long job) {
        RebalanceJob.await(cluster, job, execution.statement()::checkCancelled).ifPresent(failure -> {
            throw failure;
        });
    }
}

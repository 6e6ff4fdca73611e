package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The {@code now()} of one transaction. A server fixes its own when the transaction begins there, so the transaction
 * normally begins on the coordinator at once. A session that has lately used workers alone saves those round trips, and
 * takes the router's estimate of the coordinator's clock.
 */
public final class TransactionTime {
    /** How many consecutive transactions of a session must have needed the coordinator for nothing but the time. */
    private static final int MIN_WORKER_ONLY_TRANSACTION_COUNT = 8;

    private static final String READ_TIME = "SELECT pg_catalog.to_char(pg_catalog.timezone('UTC', pg_catalog.now()),"
            + " 'YYYY-MM-DD HH24:MI:SS.US\"+00\"')";
    private static final DateTimeFormatter FORMAT = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd HH:mm:ss.SSSSSS'+00'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final Transaction transaction;
    private final Participants participants;
    private final Instant startTime = Instant.now();
    private boolean isFixed;
    private boolean usedCoordinator;
    private @Nullable Instant estimate;
    private @Nullable String text;

    TransactionTime(Transaction transaction, Participants participants) {
        this.transaction = transaction;
        this.participants = participants;
    }

    /** Fixes the time of a transaction that has more than one statement, unless it is fixed already. */
    public void fix() {
        Node coordinator = participants.cluster().coordinator();
        if (isFixed) {
            return;
        }
        isFixed = true;
        if (transaction.isOpen(coordinator)) {
            return;
        }
        if (participants.workerOnlyTransactionCount >= MIN_WORKER_ONLY_TRANSACTION_COUNT && !usedCoordinator) {
            estimate = participants
                    .cluster()
                    .clock()
                    .tryEstimate(startTime, coordinator, participants.cluster().pools());
        }
        if (estimate == null) {
            beginOnCoordinator(coordinator);
        }
    }

    /** Transactions on workers go on while the coordinator is down, by the router's clock. */
    private void beginOnCoordinator(Node coordinator) {
        try {
            Participant participant = participants.get(coordinator);
            transaction.open(participant);
            participant.backend.pipeline().finish();
        } catch (ShoalException e) {
            if (!e.isInClassOf(SqlState.CONNECTION_EXCEPTION)) {
                throw e;
            }
            participants.discard(coordinator);
            estimate = startTime;
        }
    }

    /** {@code now()}, as text that any node reads as that {@code timestamptz} under any settings. */
    public String getText() {
        fix();
        if (text == null && estimate != null) {
            text = FORMAT.format(estimate);
        } else if (text == null) {
            Backend coordinator = transaction.bare(participants.cluster().coordinator());
            List<Row> rows = new ArrayList<>(1);
            coordinator.queue(READ_TIME, DataRows.collect(rows, coordinator.charset()));
            coordinator.pipeline().finish();
            text = rows.getFirst().text(0);
        }
        return text;
    }

    /** {@code statement_timestamp()} of a statement that the router received at {@code localTime}, in the same form. */
    public String getStatementText(Instant localTime) {
        String transactionText = getText();
        String statementText = FORMAT.format(localTime);
        return statementText.compareTo(transactionText) < 0 ? transactionText : statementText;
    }

    /** Whether the coordinator's own {@code now()} is not the transaction's. */
    public boolean isEstimated() {
        return estimate != null;
    }

    void noteCoordinatorUse() {
        usedCoordinator = true;
    }

    /** To be called when the coordinator's transaction was rolled back to repeat the first statement. */
    void forgetCoordinatorTime() {
        if (estimate == null) {
            isFixed = false;
            text = null;
        }
    }

    void endTransaction() {
        if (usedCoordinator) {
            participants.workerOnlyTransactionCount = 0;
        } else if (isFixed && participants.workerOnlyTransactionCount < MIN_WORKER_ONLY_TRANSACTION_COUNT) {
            participants.workerOnlyTransactionCount++;
        }
    }
}

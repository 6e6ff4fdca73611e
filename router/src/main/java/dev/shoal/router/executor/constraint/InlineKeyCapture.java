package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Pipeline;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Runs an INSERT ... VALUES on one shard whose new keys come back as notices, which saves the queue's writes and the round
 * trip that drains it. A rollback to a savepoint cannot take a notice back, so the keys are applied before anything else runs.
 */
public final class InlineKeyCapture implements AsyncMessageListener {
    static final String NOTICE = "SH003";

    /** The capture trigger looks for it at the start of the statement. */
    private static final String MARKER = "/* shoal: inline keys */";

    /** The fields consumer, hash, payload and, if there is one, signature. */
    private final List<String[]> notices = new ArrayList<>(1);

    private AsyncMessageListener client = NOBODY;

    private InlineKeyCapture() {}

    /** A trigger may remove a key that the statement has added, and an unprocessed entry may free one that it adds. */
    public static boolean isApplicable(DistributedTable table, Execution execution) {
        return execution.statement().mayCaptureChanges()
                && !execution.statement().isWholeTransaction()
                && !table.traits().hasTriggers()
                && !table.traits().partitioned()
                && !execution.statement().hasUnprocessedChanges();
    }

    /** Runs {@code insert}, adds its keys to the lookup tables, and returns its command tag. */
    public static String run(Task insert, Execution execution) {
        InlineKeyCapture capture = new InlineKeyCapture();
        Pipeline pipeline = execution.transaction().held(insert.node()).pipeline();
        String commandTag;
        capture.client = pipeline.listen(capture);
        try {
            commandTag = execution
                    .tasks()
                    .runAlone(
                            new Task(
                                    insert.node(),
                                    MARKER + insert.sql(),
                                    insert.parameters(),
                                    insert.formats(),
                                    insert.sink(),
                                    insert.recurs(),
                                    insert.costs(),
                                    insert.group()),
                            AccessMode.WRITE);
        } finally {
            pipeline.listen(capture.client);
        }
        new UniqueKeyEnforcer(execution)
                .add(capture.parseEntries(execution.statement().getCatalog().getGlobalConstraints()));
        return commandTag;
    }

    private Map<GlobalKey, List<ChangeEntry>> parseEntries(GlobalConstraints constraints) {
        Map<GlobalKey, List<ChangeEntry>> entriesByKey = new LinkedHashMap<>();
        for (String[] fields : notices) {
            entriesByKey
                    .computeIfAbsent(
                            constraints.findKey(fields[0]).orElseThrow(WorkerErrors::staleCatalog),
                            key -> new ArrayList<>())
                    .add(new ChangeEntry(
                            Integer.parseInt(fields[1]),
                            HexFormat.of().parseHex(fields[2]),
                            fields.length > 3 ? HexFormat.of().parseHex(fields[3]) : null));
        }
        return entriesByKey;
    }

    @Override
    public void notice(Node node, Map<Character, String> fields) {
        if (NOTICE.equals(fields.get(ShoalException.SQL_STATE))) {
            notices.add(fields.getOrDefault(ShoalException.MESSAGE, "").split(" ", -1));
        } else {
            client.notice(node, fields);
        }
    }

    @Override
    public void countReceivedBytes(long byteCount) {
        client.countReceivedBytes(byteCount);
    }

    @Override
    public void notification(byte[] bytes, int offset, int length) {
        client.notification(bytes, offset, length);
    }
}

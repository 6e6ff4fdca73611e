package dev.shoal.router.executor.task;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One statement for one worker. Reusing the same {@code String} for {@code sql} makes it cheap to find prepared.
 *
 * @param formats the result formats, as in {@link dev.shoal.router.protocol.FormatCodes}
 * @param recurs whether to keep it prepared; if not, it is planned for its parameters each time
 * @param costs null unless it joins tables
 * @param group the only shard group that it uses; null if it may use any
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Task(
        Node node,
        String sql,
        List<ParameterValue> parameters,
        short[] formats,
        RowSink sink,
        boolean recurs,
        @Nullable PageCosts costs,
        @Nullable ShardGroup group) {
    public Task(
            Node node,
            String sql,
            List<ParameterValue> parameters,
            short[] formats,
            RowSink sink,
            boolean recurs,
            @Nullable PageCosts costs) {
        this(node, sql, parameters, formats, sink, recurs, costs, null);
    }

    public Task(Node node, String sql, List<ParameterValue> parameters, short[] formats, RowSink sink, boolean recurs) {
        this(node, sql, parameters, formats, sink, recurs, null);
    }

    public Task(Node node, String sql, List<ParameterValue> parameters, short[] formats, RowSink sink) {
        this(node, sql, parameters, formats, sink, true);
    }

    public Task withSink(RowSink newSink) {
        return new Task(node, sql, parameters, formats, newSink, recurs, costs, group);
    }

    /** This task, known to use no shard at all. */
    public Task withoutShards() {
        return inGroup(ShardGroupMask.NO_GROUP);
    }

    /** This task, known to use no shard outside {@code onlyGroup}. */
    public Task inGroup(ShardGroup onlyGroup) {
        return new Task(node, sql, parameters, formats, sink, recurs, costs, onlyGroup);
    }
}

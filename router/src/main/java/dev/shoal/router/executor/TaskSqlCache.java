package dev.shoal.router.executor;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.protocol.ParameterValue;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The rendered SQL of one step's tasks. A batch must be one shard group, or be determined by its first group. Reusing the
 * {@code String} also saves hashing and comparing it on each connection.
 */
final class TaskSqlCache {
    /** @param parameterIndexes for each parameter of {@code sql}, its index among the statement's parameters */
    record Entry(String sql, List<Integer> parameterIndexes) {
        List<ParameterValue> selectParameters(List<ParameterValue> statementParameters) {
            List<ParameterValue> selected = new ArrayList<>(parameterIndexes.size());
            parameterIndexes.forEach(index -> selected.add(statementParameters.get(index)));
            return selected;
        }
    }

    private final AtomicReferenceArray<@Nullable Entry> entries;

    TaskSqlCache(int groupCount) {
        this.entries = new AtomicReferenceArray<>(2 * groupCount);
    }

    @Nullable
    Entry find(List<ShardGroup> batch) {
        return entries.get(getIndex(batch));
    }

    /** Adds {@code sql} unless it depends on more than the statement's parameters. */
    void add(List<ShardGroup> batch, BoundSql sql) {
        List<Integer> parameterIndexes = sql.findParameterIndexes();
        if (sql.mayRecur() && parameterIndexes != null) {
            entries.set(getIndex(batch), new Entry(sql.text(), parameterIndexes));
        }
    }

    private static int getIndex(List<ShardGroup> batch) {
        return 2 * batch.getFirst().index() + (batch.size() == 1 ? 0 : 1);
    }
}

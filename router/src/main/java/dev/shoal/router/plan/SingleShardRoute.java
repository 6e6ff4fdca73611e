package dev.shoal.router.plan;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.ShardGroup;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** A statement that is right as it stands on one shard group, provided that {@link #pruning} leaves no other. */
public final class SingleShardRoute {
    private final SqlTemplate template;
    private final Colocation colocation;
    private final ShardPruning pruning;
    private final boolean locksRows;

    /** Filled on first use. A race only renders the same text twice. */
    private final AtomicReferenceArray<@Nullable String> sqlByGroup;

    public SingleShardRoute(SqlTemplate template, Colocation colocation, ShardPruning pruning, boolean locksRows) {
        this.template = template;
        this.colocation = colocation;
        this.pruning = pruning;
        this.locksRows = locksRows;
        this.sqlByGroup = new AtomicReferenceArray<>(colocation.groups().size());
    }

    public SqlTemplate template() {
        return template;
    }

    public Colocation colocation() {
        return colocation;
    }

    public ShardPruning pruning() {
        return pruning;
    }

    public boolean locksRows() {
        return locksRows;
    }

    /** The statement for one shard group, with the user's own parameters and that worker's own clock. */
    public String sqlFor(ShardGroup group) {
        String sql = sqlByGroup.get(group.index());
        if (sql == null) {
            sql = template.render(part ->
                    part instanceof SqlTemplate.Table table ? table.table().shardName(group) : part.sql());
            sqlByGroup.set(group.index(), sql);
        }
        return sql;
    }
}

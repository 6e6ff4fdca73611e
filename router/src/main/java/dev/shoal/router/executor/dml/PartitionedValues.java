package dev.shoal.router.executor.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.SqlTemplate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The rows of an INSERT ... VALUES, sorted by shard for one set of parameters.
 *
 * @param order the group of each row
 */
record PartitionedValues(DmlStep.Values insert, List<ShardGroup> order, Map<ShardGroup, List<SqlTemplate>> byGroup) {
    private static final SqlTemplate.Part SPACE = new SqlTemplate.Text(" ");
    private static final SqlTemplate.Part COMMA = new SqlTemplate.Text(", ");

    /** @param asksCoordinator whether the coordinator hashes a key that the router cannot; if not, the result is then empty */
    static Optional<PartitionedValues> of(DmlStep.Values insert, StepExecutor steps, boolean asksCoordinator) {
        Colocation colocation = insert.target().table().colocation();
        List<ShardGroup> order = new ArrayList<>(insert.rows().size());
        Map<ShardGroup, List<SqlTemplate>> byGroup = new TreeMap<>(Comparator.comparingInt(ShardGroup::index));
        for (DmlStep.Row row : insert.rows()) {
            ShardGroup group = asksCoordinator
                    ? steps.groups(colocation, row.key()).getFirst()
                    : steps.knownGroup(colocation, row.key());
            if (group == null) {
                return Optional.empty();
            }
            order.add(group);
            byGroup.computeIfAbsent(group, key -> new ArrayList<>()).add(row.values());
        }
        return Optional.of(new PartitionedValues(insert, order, byGroup));
    }

    List<ShardGroup> groups() {
        return List.copyOf(byGroup.keySet());
    }

    SqlTemplate buildStatement(ShardGroup group) {
        List<SqlTemplate.Part> parts = new ArrayList<>(insert.head().parts());
        SqlTemplate.Part separator = SPACE;
        for (SqlTemplate row : requireNonNull(byGroup.get(group))) {
            parts.add(separator);
            parts.addAll(row.parts());
            separator = COMMA;
        }
        parts.addAll(insert.tail().parts());
        return new SqlTemplate(parts);
    }
}

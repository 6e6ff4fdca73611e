package dev.shoal.catalog.schemasync;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** How the dependent objects of one owning object changed. Undoing uses the old names, and comes before renaming and applying. */
final class DependentObjectDiff {
    private final Map<ApplyPhase, List<DdlTemplate>> undone = new EnumMap<>(ApplyPhase.class);
    private final Map<ApplyPhase, List<DdlTemplate>> applied = new EnumMap<>(ApplyPhase.class);
    private final RenameOrder<DdlTemplate> renames = new RenameOrder<>();

    private DependentObjectDiff() {}

    static DependentObjectDiff ofNew(List<DependentObject> dependents) {
        DependentObjectDiff changes = new DependentObjectDiff();
        dependents.stream()
                .filter(dependent -> dependent.scope() != DependentObject.Scope.EXISTING)
                .forEach(dependent -> add(changes.applied, dependent, dependent.apply()));
        return changes;
    }

    /** @param redo the dependents to undo and apply again even if they are unchanged */
    static DependentObjectDiff between(
            List<DependentObject> before, List<DependentObject> after, Predicate<DependentObject> redo) {
        DependentObjectDiff changes = new DependentObjectDiff();
        Map<String, DependentObject> removed = new LinkedHashMap<>();
        before.forEach(dependent -> removed.put(dependent.key(), dependent));
        Set<String> createdKeys = new HashSet<>();
        for (DependentObject dependent : after) {
            DependentObject old = removed.remove(dependent.key());
            DependentObject adopted = old == null ? removed.remove(dependent.adoptedKey()) : null;
            if (createdKeys.contains(dependent.partOf())) {
                if (dependent.scope() != DependentObject.Scope.EXISTING) {
                    add(changes.applied, dependent, dependent.apply());
                }
            } else if (old != null) {
                if (changes.update(old, dependent, redo.test(dependent))) {
                    createdKeys.add(dependent.key());
                }
            } else if (adopted != null && dependent.adopt() != null) {
                getSteps(changes.applied, dependent)
                        .add(DdlTemplate.renaming(dependent.adopt(), adopted.name(), dependent.name()));
            } else {
                createdKeys.add(dependent.key());
                if (dependent.scope() != DependentObject.Scope.NEW) {
                    add(changes.applied, dependent, dependent.apply());
                }
            }
        }
        removed.values().stream()
                .filter(dependent -> !removed.containsKey(dependent.partOf()))
                .forEach(dependent -> add(changes.undone, dependent, dependent.undo()));
        return changes;
    }

    /** Returns whether the dependent is undone and applied again. */
    private boolean update(DependentObject old, DependentObject dependent, boolean redo) {
        boolean changed = !old.version().equals(dependent.version());
        if (redo || (changed && dependent.revise() == null)) {
            add(undone, old, old.undo());
            add(applied, dependent, dependent.apply());
            return true;
        }
        if (changed) {
            add(applied, dependent, dependent.revise());
        }
        String rename = dependent.rename();
        if (rename != null) {
            renames.add(old.name(), dependent.name(), (from, to) -> DdlTemplate.renaming(rename, from, to));
        }
        return false;
    }

    private static void add(
            Map<ApplyPhase, List<DdlTemplate>> steps, DependentObject dependent, @Nullable String template) {
        if (template != null) {
            getSteps(steps, dependent).add(dependent.toTemplate(template));
        }
    }

    private static List<DdlTemplate> getSteps(Map<ApplyPhase, List<DdlTemplate>> steps, DependentObject dependent) {
        return steps.computeIfAbsent(dependent.phase(), phase -> new ArrayList<>());
    }

    List<DdlTemplate> undone(ApplyPhase phase) {
        return undone.getOrDefault(phase, List.of());
    }

    List<DdlTemplate> renamed() {
        return renames.steps();
    }

    List<DdlTemplate> applied(ApplyPhase phase) {
        return applied.getOrDefault(phase, List.of());
    }
}

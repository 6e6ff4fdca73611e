package dev.shoal.catalog.schemasync;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;

/** Renames that took place in an unknown order. Where one takes the name that another gives up, all go through temporary names. */
final class RenameOrder<T> {
    private record Rename<T>(String from, String to, BiFunction<String, String, T> step) {}

    private final List<Rename<T>> renames = new ArrayList<>();

    void add(String from, String to, BiFunction<String, String, T> step) {
        if (!from.equals(to)) {
            renames.add(new Rename<>(from, to, step));
        }
    }

    List<T> steps() {
        Set<String> oldNames = new HashSet<>();
        renames.forEach(rename -> oldNames.add(rename.from()));
        boolean usesTemporaryNames = renames.stream().anyMatch(rename -> oldNames.contains(rename.to()));
        List<T> first = new ArrayList<>();
        List<T> second = new ArrayList<>();
        for (Rename<T> rename : renames) {
            String via = usesTemporaryNames ? "shoal_renamed_" + first.size() : rename.from();
            if (usesTemporaryNames) {
                first.add(rename.step().apply(rename.from(), via));
            }
            second.add(rename.step().apply(via, rename.to()));
        }
        first.addAll(second);
        return first;
    }
}

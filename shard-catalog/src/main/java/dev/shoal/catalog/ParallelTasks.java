package dev.shoal.catalog;

import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/** Works on several servers at once. */
public final class ParallelTasks {
    private ParallelTasks() {}

    /** Waits for every item, so no connection is still in use when the first failure is thrown. */
    public static <T> void forEach(Collection<T> items, Consumer<T> work) {
        List<CompletableFuture<?>> running = new ArrayList<>();
        for (T item : items) {
            running.add(CompletableFuture.runAsync(
                    () -> work.accept(item),
                    task -> Thread.ofPlatform().daemon().name("shoal-worker").start(task)));
        }
        try {
            CompletableFuture.allOf(running.toArray(CompletableFuture<?>[]::new))
                    .join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof ShoalException failure ? failure : e;
        }
    }
}

package dev.shoal.router.backend;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class BackgroundTaskTest {
    private static final int LAST_SUCCESSFUL_RUN = 5;

    @Test
    void survivesErrorsAndReportsOnlyAnUnbrokenSeriesAsFatal() throws Exception {
        AtomicInteger runCount = new AtomicInteger();
        CompletableFuture<Integer> fatalRun = new CompletableFuture<>();
        CountDownLatch laterRuns = new CountDownLatch(2 * BackgroundTask.MAX_ERROR_COUNT);
        Consumer<Error> previous = BackgroundTask.setFatalErrorHandler(error -> fatalRun.complete(runCount.get()));
        BackgroundTask task = BackgroundTask.start("test", 1, () -> {
            laterRuns.countDown();
            if (runCount.incrementAndGet() != LAST_SUCCESSFUL_RUN) {
                throw new OutOfMemoryError("injected by the test");
            }
        });
        try (task) {
            assertThat(fatalRun.get(60, TimeUnit.SECONDS))
                    .isEqualTo(LAST_SUCCESSFUL_RUN + BackgroundTask.MAX_ERROR_COUNT);
            assertThat(laterRuns.await(60, TimeUnit.SECONDS)).isTrue();
        } finally {
            BackgroundTask.setFatalErrorHandler(previous);
        }
    }
}

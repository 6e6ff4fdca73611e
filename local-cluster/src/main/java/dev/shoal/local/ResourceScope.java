package dev.shoal.local;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Owns servers and files, and closes them in reverse order when it is closed or when the JVM is told to exit. */
public final class ResourceScope implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ResourceScope.class);

    /** Held while a resource opens, so that a signal waits for it and then closes it too. */
    private final ReentrantLock lock = new ReentrantLock();

    private final Deque<AutoCloseable> resources = new ArrayDeque<>();
    private volatile boolean serving;

    public ResourceScope() {
        Runtime.getRuntime().addShutdownHook(new Thread(this::exit, "shutdown"));
    }

    public <T extends AutoCloseable> T open(Callable<T> opener) throws Exception {
        lock.lock();
        try {
            T resource = opener.call();
            resources.push(resource);
            return resource;
        } finally {
            lock.unlock();
        }
    }

    public Path temporaryDirectory() throws IOException {
        lock.lock();
        try {
            Path directory = Files.createTempDirectory("shoal-");
            resources.push(() -> Directories.delete(directory));
            return directory;
        } finally {
            lock.unlock();
        }
    }

    /** Says that the server is ready, and blocks. A signal is a server's ordinary end, so the exit status will be 0. */
    public void serve(String announcement) throws InterruptedException {
        serving = true;
        System.out.println(announcement);
        new CountDownLatch(1).await();
    }

    @Override
    public void close() {
        lock.lock();
        try {
            while (!resources.isEmpty()) {
                try {
                    resources.pop().close();
                } catch (Exception e) {
                    LOG.error("could not stop cleanly", e);
                }
            }
        } finally {
            lock.unlock();
        }
    }

    private void exit() {
        // Never released: nothing may open once the JVM is exiting.
        lock.lock();
        close();
        if (serving) {
            Runtime.getRuntime().halt(0);
        }
    }
}

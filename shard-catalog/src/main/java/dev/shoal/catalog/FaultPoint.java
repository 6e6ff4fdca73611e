package dev.shoal.catalog;

import java.util.function.Consumer;

/** Named steps of the protocols that must survive a crash. Fault tests stop a router at one; otherwise they do nothing. */
public final class FaultPoint {
    private static volatile Consumer<String> observer = name -> {};

    private FaultPoint() {}

    public static void reach(String name) {
        observer.accept(name);
    }

    /** Calls the observer, on the thread that does the work, at every fault point in this JVM. */
    public static void observe(Consumer<String> newObserver) {
        observer = newObserver;
    }
}

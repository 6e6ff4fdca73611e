package dev.shoal.local;

import java.io.IOException;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** TCP ports on loopback. */
public final class Ports {
    public static final String LOOPBACK = "127.0.0.1";

    // Below the ephemeral range, so that no outgoing connection takes the port of a server that is restarting.
    private static final int LOWEST = 24_000;
    private static final int HIGHEST = 32_000;

    private Ports() {}

    /** The first of a run of consecutive ports that nothing listens on. */
    public static int freeRun(int length) {
        return ThreadLocalRandom.current()
                .ints(100, LOWEST, HIGHEST - length)
                .filter(first -> IntStream.range(first, first + length).allMatch(Ports::isFree))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("found no " + length + " free ports in a row"));
    }

    public static void requireFree(int port, String purpose) throws BindException {
        if (!isFree(port)) {
            throw new BindException(
                    "port %d, for the %s, is already in use: stop what listens there or choose another --port"
                            .formatted(port, purpose));
        }
    }

    private static boolean isFree(int port) {
        try (ServerSocket socket = new ServerSocket()) {
            socket.bind(new InetSocketAddress(LOOPBACK, port));
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}

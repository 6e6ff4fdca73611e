package dev.shoal.bench.harness;

import dev.shoal.local.Ports;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** A relay to a port of loopback that makes replies late, as a distant server's are. It does not limit bandwidth. */
public final class LatencyProxy implements AutoCloseable {
    private static final int BUFFER_BYTES = 65_536;

    /** No bytes stand for the end of the stream. */
    private record Packet(byte[] bytes, long dueNanos) {}

    private interface Pump {
        void run() throws IOException, InterruptedException;
    }

    private final ServerSocket listener = new ServerSocket(0, 0, InetAddress.getByName(Ports.LOOPBACK));
    private final Supplier<Duration> delay;

    public LatencyProxy(int serverPort, Supplier<Duration> delay) throws IOException {
        this.delay = delay;
        start(listener, () -> {
            while (true) {
                relay(listener.accept(), new Socket(Ports.LOOPBACK, serverPort));
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void relay(Socket client, Socket server) throws IOException {
        client.setTcpNoDelay(true);
        server.setTcpNoDelay(true);
        BlockingQueue<Packet> replies = new LinkedBlockingQueue<>();
        start(server, () -> client.getInputStream().transferTo(server.getOutputStream()));
        start(() -> replies.add(new Packet(new byte[0], 0)), () -> {
            InputStream input = server.getInputStream();
            byte[] buffer = new byte[BUFFER_BYTES];
            for (int length = input.read(buffer); length > 0; length = input.read(buffer)) {
                replies.add(new Packet(
                        Arrays.copyOf(buffer, length),
                        System.nanoTime() + delay.get().toNanos()));
            }
        });
        start(client, () -> {
            for (Packet packet = replies.take(); packet.bytes().length > 0; packet = replies.take()) {
                TimeUnit.NANOSECONDS.sleep(packet.dueNanos() - System.nanoTime());
                client.getOutputStream().write(packet.bytes());
            }
        });
    }

    private static void start(Closeable atEnd, Pump pump) {
        Thread.ofPlatform().daemon().start(() -> {
            try (atEnd) {
                pump.run();
            } catch (IOException | InterruptedException closed) {
                // One side has gone, and closing passes that on to the other.
            }
        });
    }
}

package dev.shoal.local;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The files of a local cluster, locked against a second {@code shoal}. */
public final class ClusterDirectory implements Closeable {
    private final Path path;
    private final FileChannel lock;

    ClusterDirectory(Path path) throws IOException {
        this.path = Files.createDirectories(path);
        this.lock = FileChannel.open(path.resolve("shoal.lock"), CREATE, WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw new IOException(
                    "another shoal is running the cluster in " + path + ": stop it or choose another --dir");
        }
    }

    /** The port that the cluster in a directory was made for, if there is one. */
    public static OptionalInt storedPort(Path directory) throws IOException {
        Path file = portFile(directory);
        return Files.exists(file)
                ? OptionalInt.of(Integer.parseInt(Files.readString(file).strip()))
                : OptionalInt.empty();
    }

    /** Where a generated password is kept. One that the user chose is not stored. */
    public static Path passwordFile(Path directory) {
        return directory.resolve("password");
    }

    Path coordinator() {
        return path.resolve("coordinator");
    }

    Path worker(int number) {
        return path.resolve("worker" + number);
    }

    int storedWorkers() {
        int workers = 0;
        while (Files.exists(worker(workers + 1))) {
            workers++;
        }
        return workers;
    }

    /** The catalog knows workers by their ports, so a cluster keeps the ports that it was made with. */
    void claimPort(int port) throws IOException {
        int stored = Files.exists(coordinator()) ? storedPort(path).orElse(port) : port;
        if (stored != port) {
            throw new IOException("the cluster in %s was made with --port %d: use that port, or another --dir"
                    .formatted(path, stored));
        }
        Files.writeString(portFile(path), port + "\n");
    }

    String password(@Nullable String chosen) throws IOException {
        Path file = passwordFile(path);
        if (chosen != null) {
            if (chosen.isEmpty() || chosen.contains("\n") || chosen.contains("\r")) {
                throw new IOException("SHOAL_PASSWORD must be one line that is not empty");
            }
            return chosen;
        }
        if (Files.notExists(file)) {
            if (Files.exists(coordinator())) {
                throw new IOException("the cluster in " + path + " was made with SHOAL_PASSWORD: set it again");
            }
            byte[] random = new byte[16];
            new SecureRandom().nextBytes(random);
            // A temporary file is born readable by its owner alone.
            Path scratch = Files.createTempFile(path, "password-", null);
            Files.move(Files.writeString(scratch, HexFormat.of().formatHex(random)), file);
        }
        return Files.readString(file).strip();
    }

    @Override
    public void close() throws IOException {
        lock.close();
    }

    private static Path portFile(Path directory) {
        return directory.resolve("shoal.port");
    }
}

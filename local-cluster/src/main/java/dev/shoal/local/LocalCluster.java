package dev.shoal.local;

import dev.shoal.local.client.Login;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** A coordinator and its workers as PostgreSQL processes on loopback. It holds no router. */
public final class LocalCluster implements Closeable {
    public static final String USER = "postgres";
    public static final String DATABASE = "postgres";

    public static final Map<String, String> NEEDED_SETTINGS = Map.of(
            "max_connections", "300",
            "max_prepared_transactions", "300",
            // One transaction may lock every shard of a worker, and each of their indexes.
            "max_locks_per_transaction", "256",
            "wal_level", "logical",
            "max_replication_slots", "32",
            "max_wal_senders", "32",
            "max_logical_replication_workers", "16",
            "max_worker_processes", "32");

    private final ClusterDirectory directory;
    private final PostgresInstallation postgres;
    private final String password;
    private final List<PostgresServer> servers = new ArrayList<>();

    private LocalCluster(ClusterDirectory directory, ClusterSpec spec, @Nullable String password) throws IOException {
        this.directory = directory;
        directory.claimPort(spec.port());
        this.postgres = PostgresInstallation.choose(spec.postgres(), directory.coordinator());
        this.password = directory.password(password);
        ServerAccount account = ServerAccount.of(spec.directory());
        servers.add(new PostgresServer(postgres, account, directory.coordinator(), spec.port() + 1));
        // A stored worker may hold shards, so it runs even if fewer were asked for.
        for (int number = 1; number <= Math.max(spec.workers(), directory.storedWorkers()); number++) {
            servers.add(new PostgresServer(postgres, account, directory.worker(number), spec.port() + 1 + number));
        }
        for (PostgresServer server : servers) {
            if (!server.isRunning()) {
                Ports.requireFree(server.port(), server.name());
            }
        }
    }

    /**
     * Makes the servers that do not exist yet, and starts those that are down.
     *
     * @param password the superuser's, or null for a generated one
     */
    public static LocalCluster start(ClusterSpec spec, @Nullable String password) throws IOException {
        ClusterDirectory directory = new ClusterDirectory(spec.directory());
        Closeable undo = directory;
        try {
            LocalCluster cluster = new LocalCluster(directory, spec, password);
            undo = cluster;
            cluster.startServers(spec.settings());
            return cluster;
        } catch (IOException | RuntimeException e) {
            undo.close();
            throw e;
        }
    }

    public PostgresInstallation postgres() {
        return postgres;
    }

    public String password() {
        return password;
    }

    public PostgresServer coordinator() {
        return servers.getFirst();
    }

    /** The superuser's login to the coordinator. */
    public Login login() {
        return Login.of(Ports.LOOPBACK, coordinator().port(), DATABASE, USER, password);
    }

    public List<PostgresServer> workers() {
        return servers().subList(1, servers.size());
    }

    public List<PostgresServer> servers() {
        return List.copyOf(servers);
    }

    @Override
    public void close() throws IOException {
        try (directory) {
            onEveryServer(PostgresServer::stop);
        }
    }

    private void startServers(Map<String, String> extraSettings) throws IOException {
        Map<String, String> settings = new TreeMap<>(NEEDED_SETTINGS);
        settings.putAll(extraSettings);
        onEveryServer(server -> {
            server.create(password, !"off".equals(settings.get("fsync")));
            server.configure(settings);
            server.start();
        });
    }

    private interface Step {
        void run(PostgresServer server) throws IOException;
    }

    /** Runs on all servers at once, and reports a failure only when all have finished. */
    private void onEveryServer(Step step) throws IOException {
        CompletableFuture<?>[] steps = servers.stream()
                .map(server -> CompletableFuture.runAsync(
                        () -> {
                            try {
                                step.run(server);
                            } catch (IOException e) {
                                throw new UncheckedIOException(e);
                            }
                        },
                        Thread.ofPlatform()::start))
                .toArray(CompletableFuture<?>[]::new);
        try {
            CompletableFuture.allOf(steps).join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof UncheckedIOException failure) {
                throw failure.getCause();
            }
            throw e;
        }
    }
}

package dev.shoal.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;

/**
 * One PostgreSQL server on loopback. Its state is read from {@code postmaster.pid}, so a server that outlived a killed
 * {@code shoal local} is simply taken over by the next.
 */
public final class PostgresServer implements Server {
    private static final String SETTINGS_FILE = "shoal.conf";
    private static final String COPY_SCRIPT =
            "cp -Rp \"$1\" \"$2\"; cd \"$2\" && rm -rf postmaster.pid pg_replslot/* pg_wal/0* pg_wal/archive_status/*";
    private static final int STATUS_LINE = 7;

    private final PostgresInstallation postgres;
    private final ServerAccount account;
    private final Path data;
    private final int port;

    PostgresServer(PostgresInstallation postgres, ServerAccount account, Path data, int port) {
        this.postgres = postgres;
        this.account = account;
        this.data = data;
        this.port = port;
    }

    public String name() {
        return data.getFileName().toString();
    }

    @Override
    public int port() {
        return port;
    }

    public Path dataDirectory() {
        return data;
    }

    public Path log() {
        return data.resolveSibling(name() + ".log");
    }

    /** Makes the data directory, unless it exists. It appears whole or not at all. */
    void create(String password, boolean durable) throws IOException {
        if (Files.exists(data)) {
            return;
        }
        Path scratch = account.own(Files.createTempDirectory(data.getParent(), name() + "-"));
        Path passwordFile = account.own(Files.createTempFile(data.getParent(), "password-", null));
        try {
            Files.writeString(passwordFile, password);
            List<String> initdb = new ArrayList<>(List.of(
                    postgres.program("initdb"),
                    "--pgdata=" + account.spell(scratch),
                    "--username=" + LocalCluster.USER,
                    "--pwfile=" + account.spell(passwordFile),
                    "--auth=scram-sha-256",
                    "--encoding=UTF8",
                    "--locale=" + locale()));
            if (!durable) {
                initdb.add("--no-sync");
            }
            Subprocesses.run(account.command(initdb));
            Files.writeString(scratch.resolve("postgresql.conf"), "include '" + SETTINGS_FILE + "'\n", APPEND);
            Files.move(scratch, data);
        } finally {
            Files.delete(passwordFile);
            Directories.delete(scratch);
        }
    }

    /** The settings take effect at the next start. */
    void configure(Map<String, String> settings) throws IOException {
        StringBuilder text = new StringBuilder("# Rewritten at each start. Pass settings with --set.\n");
        settings.forEach((name, value) -> text.append("%s = '%s'\n"
                .formatted(name, value.replace("\\", "\\\\").replace("'", "''").replace("\n", "\\n"))));
        text.append(
                "listen_addresses = '%s'\nunix_socket_directories = ''\nport = %d\n".formatted(Ports.LOOPBACK, port));
        account.own(Files.writeString(data.resolve(SETTINGS_FILE), text));
    }

    /** A server of the same installation, with its data directory beside this one's. */
    PostgresServer createSibling(String siblingName, int siblingPort) {
        return new PostgresServer(postgres, account, data.resolveSibling(siblingName), siblingPort);
    }

    /** Replaces the data directory of this stopped server by a copy of that of {@code source}, with {@code files} added. */
    void copyDataFrom(PostgresServer source, Callable<Map<String, String>> files) throws Exception {
        Directories.delete(data);
        // The source deletes files meanwhile, so cp may fail on some. WAL replay makes up for that.
        Subprocesses.run(new ProcessBuilder("sh", "-c", COPY_SCRIPT, "sh", source.data.toString(), data.toString()));
        for (Map.Entry<String, String> file : files.call().entrySet()) {
            account.own(Files.writeString(data.resolve(file.getKey()), file.getValue()));
        }
        account.own(Files.writeString(data.resolve(SETTINGS_FILE), "port = " + port + "\n", APPEND));
    }

    public boolean isRunning() throws IOException {
        return postmaster().isPresent();
    }

    @Override
    public void start() throws IOException {
        long logStart = Files.exists(log()) ? Files.size(log()) : 0;
        Optional<ProcessHandle> running = postmaster();
        ProcessHandle process = running.isPresent() ? running.get() : launch();
        while (!isReady()) {
            if (!process.isAlive()) {
                try (InputStream log = Files.newInputStream(log())) {
                    log.skipNBytes(logStart);
                    throw new IOException(name() + " did not start:\n" + new String(log.readAllBytes(), UTF_8).strip());
                }
            }
            Subprocesses.pause();
        }
    }

    @Override
    public void stop() throws IOException {
        signal("INT");
    }

    @Override
    public void kill() throws IOException {
        signal("QUIT");
    }

    @Override
    public void suspend() throws IOException {
        signalAllProcesses("STOP");
    }

    @Override
    public void resume() throws IOException {
        signalAllProcesses("CONT");
    }

    /** The postmaster comes first, so that a stopped one starts no further process. */
    private void signalAllProcesses(String signal) throws IOException {
        Optional<ProcessHandle> running = postmaster();
        if (running.isPresent()) {
            Subprocesses.sendSignal(signal, List.of(running.get()));
            Subprocesses.sendSignal(signal, running.get().children().toList());
        }
    }

    private ProcessHandle launch() throws IOException {
        Ports.requireFree(port, "server " + name());
        if (Files.notExists(log())) {
            // PostgreSQL logs the text of failed statements.
            Files.createFile(log(), PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        }
        return account.command(List.of(postgres.program("postgres"), "-D", account.spell(data)))
                .redirectErrorStream(true)
                .redirectOutput(Redirect.appendTo(log().toFile()))
                .start()
                .toHandle();
    }

    private void signal(String signal) throws IOException {
        Optional<ProcessHandle> running = postmaster();
        if (running.isEmpty()) {
            return;
        }
        Subprocesses.sendSignal(signal, List.of(running.get()));
        // A suspended server would never act on it.
        resume();
        while (isRunning()) {
            Subprocesses.pause();
        }
    }

    private boolean isReady() throws IOException {
        List<String> lines = pidFile();
        return isRunning()
                && lines.size() > STATUS_LINE
                && lines.get(STATUS_LINE).strip().matches("ready|standby");
    }

    /** After a reboot, the process id in a stale file may belong to some other program. */
    private Optional<ProcessHandle> postmaster() throws IOException {
        return pidFile().stream()
                .findFirst()
                .filter(line -> line.matches("\\d+"))
                .flatMap(line -> ProcessHandle.of(Long.parseLong(line)))
                .filter(process -> process.info().command().orElse("").contains("postgres"));
    }

    private List<String> pidFile() throws IOException {
        try {
            return Files.readAllLines(data.resolve("postmaster.pid"));
        } catch (NoSuchFileException e) {
            return List.of();
        }
    }

    private static String locale() throws IOException {
        String locales = Subprocesses.run(new ProcessBuilder("sh", "-c", "locale -a || true"));
        return locales.lines().anyMatch(name -> name.matches("(?i)C\\.UTF-?8")) ? "C.UTF-8" : "C";
    }
}

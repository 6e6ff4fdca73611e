package dev.shoal.local;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The programs of one PostgreSQL installation. */
public record PostgresInstallation(Path bin, int majorVersion) {
    private static final int OLDEST = 15;
    private static final Pattern VERSION = Pattern.compile("\\(PostgreSQL\\) (\\d+)");
    /** Where Debian, Red Hat and Homebrew keep one directory for each version. */
    private static final List<String> PACKAGE_ROOTS =
            List.of("/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt");

    /**
     * @param choice {@code embedded}, a directory of programs, or null for the newest installed version, else the
     *     embedded one
     * @param data the data directory to serve: if it exists, only its own version can
     */
    static PostgresInstallation choose(@Nullable String choice, Path data) throws IOException {
        Path versionFile = data.resolve("PG_VERSION");
        int stored = Files.exists(versionFile)
                ? Integer.parseInt(Files.readString(versionFile).strip())
                : 0;
        IntPredicate fits = version -> stored == 0 ? version >= OLDEST : version == stored;
        PostgresInstallation postgres =
                switch (choice) {
                    case null -> {
                        Optional<PostgresInstallation> installed = installed(fits);
                        yield installed.isPresent() ? installed.get() : embedded();
                    }
                    case "embedded" -> embedded();
                    default -> at(Path.of(choice).toAbsolutePath());
                };
        if (!fits.test(postgres.majorVersion)) {
            throw new IOException("%s needs PostgreSQL %s, but %s holds version %d: name its programs with --postgres"
                    .formatted(data, stored == 0 ? OLDEST + " or later" : stored, postgres.bin, postgres.majorVersion));
        }
        return postgres;
    }

    /** A client program such as psql or pgbench, which the embedded PostgreSQL lacks. */
    public static Optional<Path> client(String name) throws IOException {
        return searchPath().stream()
                .map(directory -> directory.resolve(name))
                .filter(Files::isExecutable)
                .findFirst();
    }

    public String program(String name) {
        return bin.resolve(name).toString();
    }

    private static PostgresInstallation embedded() throws IOException {
        return new PostgresInstallation(EmbeddedPostgres.unpack(), EmbeddedPostgres.MAJOR_VERSION);
    }

    private static Optional<PostgresInstallation> installed(IntPredicate fits) throws IOException {
        List<PostgresInstallation> found = new ArrayList<>();
        for (Path directory : searchPath()) {
            if (holdsServer(directory)) {
                found.add(at(directory));
            }
        }
        return found.stream()
                .filter(postgres -> fits.test(postgres.majorVersion))
                .max(Comparator.comparingInt(PostgresInstallation::majorVersion));
    }

    private static List<Path> searchPath() throws IOException {
        List<Path> directories = new ArrayList<>();
        for (String entry : System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1)) {
            directories.add(Path.of(entry).toAbsolutePath());
        }
        for (String root : PACKAGE_ROOTS) {
            Directories.children(Path.of(root)).forEach(home -> directories.add(home.resolve("bin")));
        }
        return directories;
    }

    private static boolean holdsServer(Path bin) {
        return Files.isExecutable(bin.resolve("postgres")) && Files.isExecutable(bin.resolve("initdb"));
    }

    private static PostgresInstallation at(Path bin) throws IOException {
        if (holdsServer(bin)) {
            Matcher version = VERSION.matcher(
                    Subprocesses.run(new ProcessBuilder(bin.resolve("postgres").toString(), "--version")));
            if (version.find()) {
                return new PostgresInstallation(bin, Integer.parseInt(version.group(1)));
            }
        }
        throw new IOException(bin + " does not hold PostgreSQL's programs postgres and initdb");
    }
}

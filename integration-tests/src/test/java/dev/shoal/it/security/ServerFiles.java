package dev.shoal.it.security;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.local.PostgresServer;
import dev.shoal.local.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** The files in a server's data directory. */
final class ServerFiles {
    private ServerFiles() {}

    static Path path(Server server, String name) {
        assumeTrue(server instanceof PostgresServer, "a container's files are out of reach");
        return ((PostgresServer) server).dataDirectory().resolve(name);
    }

    /** Writes a file that only the server's account can read. */
    static void write(Server server, String name, String content) throws IOException {
        Path file = Files.writeString(path(server, name), content);
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
        Files.setOwner(file, Files.getOwner(file.getParent()));
    }
}

package dev.shoal.local;

import com.sun.security.auth.module.UnixSystem;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * The account that runs the servers of one cluster directory. It is the caller's own, unless the caller is root:
 * PostgreSQL refuses to run as root.
 *
 * @param prefix the command that runs another command under the account
 * @param directory the cluster directory, spelled so that the account can reach it
 */
record ServerAccount(String name, List<String> prefix, Path directory) {
    static final boolean ROOT = new UnixSystem().getUid() == 0;

    static ServerAccount of(Path directory) throws IOException {
        if (!ROOT) {
            return new ServerAccount(Files.getOwner(directory).getName(), List.of(), directory);
        }
        Set<PosixFilePermission> permissions = Files.getPosixFilePermissions(directory);
        permissions.add(PosixFilePermission.OTHERS_EXECUTE);
        Files.setPosixFilePermissions(directory, permissions);

        String name = succeeds(new ProcessBuilder("id", "postgres")) ? "postgres" : "nobody";
        if (!System.getProperty("os.name").equals("Linux")) {
            return new ServerAccount(name, List.of("sudo", "-u", name), directory);
        }
        String group = Subprocesses.run(new ProcessBuilder("id", "-g", name)).strip();
        List<String> setpriv = List.of("setpriv", "--reuid", name, "--regid", group, "--init-groups");
        ServerAccount account = new ServerAccount(name, setpriv, directory);
        if (succeeds(account.command(List.of("test", "-x", directory.toString())))) {
            return account;
        }
        // A parent such as /root is closed to the account. An inherited descriptor admits it to this directory alone.
        List<String> prefix = new ArrayList<>(List.of("sh", "-c", "exec \"$@\" 9<\"$0\"", directory.toString()));
        prefix.addAll(setpriv);
        return new ServerAccount(name, prefix, Path.of("/proc/self/fd/9"));
    }

    ProcessBuilder command(List<String> command) {
        List<String> words = new ArrayList<>(prefix);
        words.addAll(command);
        ProcessBuilder builder = new ProcessBuilder(words).directory(new File("/"));
        builder.environment().keySet().removeIf(variable -> variable.startsWith("PG") || variable.startsWith("SHOAL_"));
        builder.environment().remove("HOME");
        builder.environment().put("LC_ALL", "C");
        return builder;
    }

    /** The name under which the account finds an entry of the cluster directory. */
    String spell(Path entry) {
        return directory.resolve(entry.getFileName()).toString();
    }

    Path own(Path path) throws IOException {
        return ROOT
                ? Files.setOwner(
                        path,
                        path.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(name))
                : path;
    }

    private static boolean succeeds(ProcessBuilder program) throws IOException {
        return program.start().onExit().join().exitValue() == 0;
    }
}

package dev.shoal.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.local.client.Login;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** {@code shoal serve} in a JVM of its own, which can be killed. Its log goes to this process's standard error. */
public final class RouterProcess implements AutoCloseable {
    public static final String SHOAL_MAIN = "dev.shoal.cli.Main";

    private final Process process;
    private final Login login;

    private RouterProcess(Process process, Login login) {
        this.process = process;
        this.login = login;
    }

    /**
     * Returns when the router listens, on a free port of loopback.
     *
     * @param jvmArguments options of the JVM, and last a main class that takes the arguments of {@code shoal}, or
     *     {@code -jar} and a jar
     * @param serveOptions further options of {@code shoal serve}
     */
    public static RouterProcess start(Login coordinator, List<String> jvmArguments, List<String> serveOptions)
            throws IOException {
        int port = Ports.freeRun(1);
        List<String> command = java(jvmArguments);
        command.addAll(List.of(
                "serve",
                "--coordinator=postgresql://" + coordinator.formatAddresses() + "/" + coordinator.database(),
                "--listen=" + Ports.LOOPBACK + ":" + port));
        command.addAll(serveOptions);
        Process process =
                new ProcessBuilder(command).redirectError(Redirect.INHERIT).start();
        BufferedReader output = process.inputReader(UTF_8);
        if (output.readLine() == null) {
            throw new IOException(
                    "the router exited with status " + process.onExit().join().exitValue());
        }
        return new RouterProcess(
                process, new Login(false, Ports.LOOPBACK, port, coordinator.database(), coordinator.properties()));
    }

    /** The command line of a JVM with this one's class path. */
    public static List<String> java(List<String> arguments) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path")));
        command.addAll(arguments);
        return command;
    }

    /** The coordinator's login, pointed at this router. */
    public Login login() {
        return login;
    }

    public Process process() {
        return process;
    }

    /** SIGSTOP. */
    public void suspend() throws IOException {
        Subprocesses.sendSignal("STOP", List.of(process.toHandle()));
    }

    /** SIGCONT. */
    public void resume() throws IOException {
        Subprocesses.sendSignal("CONT", List.of(process.toHandle()));
    }

    /** SIGKILL. */
    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** SIGTERM, which lets open transactions finish. */
    @Override
    public void close() {
        process.toHandle().destroy();
        process.onExit().join();
    }
}

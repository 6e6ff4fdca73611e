package dev.shoal.local;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.List;
import java.util.stream.Collectors;

/** Runs other programs to their end. */
public final class Subprocesses {
    private Subprocesses() {}

    /** Returns what the program printed, or fails with it. */
    public static String run(ProcessBuilder program) throws IOException {
        return finish(program, program.redirectErrorStream(true).start());
    }

    static String finish(ProcessBuilder program, Process process) throws IOException {
        process.getOutputStream().close();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.onExit().join().exitValue() != 0) {
            throw new IOException(String.join(" ", program.command()) + " failed:\n" + output.strip());
        }
        return output;
    }

    /** Ignores a process that has exited meanwhile. */
    static void sendSignal(String signal, List<ProcessHandle> processes) throws IOException {
        String pids = processes.stream().map(process -> " " + process.pid()).collect(Collectors.joining());
        run(new ProcessBuilder("sh", "-c", "kill -s " + signal + pids + " || true"));
    }

    /** The delay between two polls of a process that gives no signal of its own. */
    static void pause() throws InterruptedIOException {
        try {
            Thread.sleep(20);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for a process");
        }
    }
}

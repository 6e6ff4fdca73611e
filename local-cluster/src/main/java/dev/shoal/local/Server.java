package dev.shoal.local;

import java.io.IOException;

/** A PostgreSQL server on loopback that can be taken down and brought back. */
public interface Server {
    int port();

    /** Starts the server if it is down, and returns when it accepts connections. */
    void start() throws IOException;

    /** A clean shutdown, which ends open sessions. */
    void stop() throws IOException;

    /** A crash: every process of the server exits at once, and the next start replays the log. */
    void kill() throws IOException;

    /** Stops every process of the server, as SIGSTOP does. Its connections stay open, and get no response. */
    void suspend() throws IOException;

    void resume() throws IOException;
}

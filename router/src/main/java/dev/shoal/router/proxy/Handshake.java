package dev.shoal.router.proxy;

import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.session.Session;
import dev.shoal.router.session.StartupPacket;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** Takes a connection from its first byte to a session: TLS, the startup packet, the password. */
final class Handshake {
    /** The first byte from a client with {@code sslnegotiation=direct}. No startup packet is long enough to have it. */
    private static final byte TLS_HANDSHAKE = 0x16;

    private final ProxyServer server;
    private final MessageReader in;
    private final MessageWriter out;
    private Socket socket;

    Handshake(ProxyServer server, Socket socket, MessageReader in, MessageWriter out) {
        this.server = server;
        this.socket = socket;
        this.in = in;
        this.out = out;
    }

    /** The socket to go on with, which is another once TLS has begun. */
    Socket socket() {
        return socket;
    }

    /** Null after a cancel request. A session holds one of the server's client permits. */
    @Nullable
    Session run() throws IOException {
        in.expect(true, StartupPacket.LONGEST);
        byte[] first = socket.getInputStream().readNBytes(1);
        SSLContext tls = server.config.tls();
        if (tls != null && first.length == 1 && first[0] == TLS_HANDSHAKE) {
            encrypt(tls, first);
        } else {
            in.append(first, 0, first.length);
        }
        for (int packets = 0; packets < 3; packets++) {
            readNextMessage();
            switch (StartupPacket.read(in)) {
                case StartupPacket.GssRequest request -> out.int8('N').flush();
                case StartupPacket.TlsRequest request -> startTls();
                case StartupPacket.Cancel cancel -> {
                    Session.cancel(cancel.processId(), cancel.key());
                    return null;
                }
                case StartupPacket.Login login -> {
                    return login(login);
                }
            }
        }
        throw MessageReader.violation("too many requests for encryption");
    }

    private void startTls() throws IOException {
        SSLContext tls = server.config.tls();
        if (tls == null || socket instanceof SSLSocket) {
            out.int8('N').flush();
            return;
        }
        if (in.peekType() >= 0) {
            throw MessageReader.violation("received unencrypted data after SSL request");
        }
        out.int8('S').flush();
        encrypt(tls, new byte[0]);
    }

    private void encrypt(SSLContext tls, byte[] alreadyRead) throws IOException {
        SSLSocket secure =
                (SSLSocket) tls.getSocketFactory().createSocket(socket, new ByteArrayInputStream(alreadyRead), true);
        SSLParameters parameters = secure.getSSLParameters();
        parameters.setApplicationProtocols(new String[] {"postgresql"});
        secure.setSSLParameters(parameters);
        socket = secure;
        out.redirect(secure.getOutputStream());
        secure.startHandshake();
    }

    private Session login(StartupPacket.Login login) throws IOException {
        if (!(socket instanceof SSLSocket) && !socket.getInetAddress().isLoopbackAddress()) {
            throw ShoalException.of(
                            SqlState.INVALID_AUTHORIZATION_SPECIFICATION,
                            "Shoal takes a password only over TLS or loopback")
                    .with(ShoalException.HINT, "Connect with sslmode=verify-full.");
        }
        login.negotiate(out);
        out.begin('R', 4).int32(3).flush();
        in.expect(false, StartupPacket.LONGEST);
        readNextMessage();
        if (in.type() != 'p') {
            throw MessageReader.violation("expected password response, got message type " + (int) in.type());
        }
        Properties credentials = new Properties();
        credentials.setProperty("user", login.user());
        credentials.setProperty("password", in.string(StandardCharsets.UTF_8));
        if (credentials.getProperty("password").isEmpty()) {
            throw ShoalException.of(SqlState.INVALID_PASSWORD, "empty password returned by client");
        }
        if (!server.clientPermits.tryAcquire()) {
            throw ShoalException.of(SqlState.TOO_MANY_CONNECTIONS, "sorry, too many clients already");
        }
        server.logins.acquireUninterruptibly();
        try {
            Session session = Session.login(
                    server.routers,
                    server.config.router().withDatabase(login.database()),
                    credentials,
                    true,
                    login.parameters(),
                    out);
            session.setClientAddress(new InetSocketAddress(socket.getInetAddress(), socket.getPort()));
            return session;
        } catch (RuntimeException e) {
            server.clientPermits.release();
            throw e;
        } finally {
            server.logins.release();
        }
    }

    private void readNextMessage() throws IOException {
        if (!in.next(socket.getInputStream())) {
            throw new EOFException();
        }
    }
}

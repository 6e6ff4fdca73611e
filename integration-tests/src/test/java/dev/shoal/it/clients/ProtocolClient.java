package dev.shoal.it.clients;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.shoal.it.fixture.StatementResult;
import dev.shoal.local.client.Login;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.postgresql.core.PGStream;
import org.postgresql.core.QueryExecutorBase;
import org.postgresql.jdbc.PgConnection;

/** A client that speaks the protocol by hand, and gives each response as a line that two servers can agree on. */
public final class ProtocolClient implements AutoCloseable {
    public static final int PROTOCOL_3_0 = 3 << 16;
    public static final int TLS_REQUEST = 80877103;
    /** The last line of a transcript if the server closed the connection. */
    public static final String CLOSED = "closed";

    /** Marks an internal error of the router in a transcript. PostgreSQL's XX000 has no such words. */
    public static final String INTERNAL_ERROR = "internal error in Shoal";

    private static final int FIRST_USER_OID = 16384;

    private final Socket socket;
    private final DataInputStream in;
    private final AutoCloseable owner;

    private ProtocolClient(Socket socket, AutoCloseable owner) throws IOException {
        this.socket = socket;
        this.in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        this.owner = owner;
        socket.setSoTimeout(StatementResult.TIMEOUT_SECONDS * 1000);
    }

    /** A connection on which nothing has been sent yet. */
    public static ProtocolClient open(Login login) throws IOException {
        Socket socket = new Socket(login.host(), login.port());
        return new ProtocolClient(socket, socket);
    }

    /** A connection that pgjdbc has logged in, since PostgreSQL itself asks for SCRAM. */
    public static ProtocolClient loggedIn(Login login) throws IOException, SQLException, ReflectiveOperationException {
        PgConnection connection = login.connect().unwrap(PgConnection.class);
        Field stream = QueryExecutorBase.class.getDeclaredField("pgStream");
        stream.setAccessible(true);
        return new ProtocolClient(
                ((PGStream) stream.get(connection.getQueryExecutor())).getSocket(),
                () -> connection.abort(Runnable::run));
    }

    public static boolean connects(Login login) {
        try (Connection connection = login.connect()) {
            return !connection.isClosed();
        } catch (SQLException e) {
            return false;
        }
    }

    /** Sends a startup packet and the password, and returns the proxy's responses. */
    public List<String> logIn(Login login, int version, String... parameters) throws IOException {
        List<Object> fields =
                new ArrayList<>(List.of(version, "user", login.properties().get("user"), "database", login.database()));
        fields.addAll(List.of(parameters));
        fields.add("");
        send(new Messages().packet(fields.toArray()).add('p', login.properties().get("password")));
        return readUntil('Z');
    }

    public void send(Messages messages) throws IOException {
        send(messages.bytes());
    }

    public void send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    /** Sends the messages, and reads up to their last ReadyForQuery. */
    public List<String> exchange(Messages messages) throws IOException {
        send(messages);
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < messages.getReadyForQueryCount() && !lines.contains(CLOSED); i++) {
            lines.addAll(readUntil('Z'));
        }
        return lines;
    }

    public List<String> readUntil(char type) throws IOException {
        List<String> lines = new ArrayList<>();
        do {
            lines.add(read());
        } while (!lines.getLast().equals(CLOSED) && !lines.getLast().startsWith(type + " "));
        return lines;
    }

    /** Shuts down the output, and reads until the server closes the connection. */
    public List<String> finish() throws IOException {
        socket.shutdownOutput();
        return readUntil('\0');
    }

    /** As {@link #finish}, where the responses need not be whole messages. */
    public String drain() throws IOException {
        try {
            socket.shutdownOutput();
            return new String(in.readAllBytes(), ISO_8859_1);
        } catch (SocketException reset) {
            return "";
        }
    }

    /** Skips messages until {@code maxCount} of {@code type} have arrived, or ReadyForQuery. Returns their number. */
    public long skip(char type, long maxCount) throws IOException {
        long count = 0;
        for (char next = 0; next != 'Z' && count < maxCount; count += next == type ? 1 : 0) {
            next = readByte();
            in.skipNBytes(in.readInt() - 4);
        }
        return count;
    }

    /** The one-byte response to a request for encryption. */
    public char readByte() throws IOException {
        return (char) in.readUnsignedByte();
    }

    public String read() throws IOException {
        try {
            char type = readByte();
            byte[] body = new byte[in.readInt() - 4];
            in.readFully(body);
            return type + " " + formatMessage(type, ByteBuffer.wrap(body));
        } catch (EOFException | SocketException e) {
            return CLOSED;
        }
    }

    private static String formatMessage(char type, ByteBuffer body) {
        List<String> parts = new ArrayList<>();
        switch (type) {
            case 'E', 'N' -> {
                for (byte code = body.get(); code != 0; code = body.get()) {
                    String value = readString(body);
                    if (code == 'V'
                            || code == 'C'
                            || code == 'P'
                            || (code == 'M' && (type == 'N' || value.startsWith(INTERNAL_ERROR)))) {
                        parts.add(value);
                    }
                }
            }
            case 'T' -> {
                for (int left = body.getShort(); left > 0; left--) {
                    String name = readString(body);
                    body.getInt();
                    parts.add("%s(%d,%s,%d,%d,%d)"
                            .formatted(
                                    name,
                                    body.getShort(),
                                    readTypeOid(body),
                                    body.getShort(),
                                    body.getInt(),
                                    body.getShort()));
                }
            }
            case 't' -> IntStream.range(0, body.getShort()).forEach(i -> parts.add(readTypeOid(body)));
            case 'D' -> {
                for (int left = body.getShort(); left > 0; left--) {
                    int length = body.getInt();
                    parts.add(length < 0 ? "NULL" : readPrintable(body, length));
                }
            }
            case 'A' -> parts.add(readPrintable(body.position(4), body.remaining()));
            case 'K', 'R', 'v' -> {
                byte[] bytes = new byte[body.remaining()];
                body.get(bytes);
                parts.add(HexFormat.of().formatHex(bytes));
            }
            default -> parts.add(readPrintable(body, body.remaining()));
        }
        return String.join(" ", parts);
    }

    private static String readTypeOid(ByteBuffer body) {
        int oid = body.getInt();
        return oid < FIRST_USER_OID ? Integer.toString(oid) : "user type";
    }

    private static String readString(ByteBuffer body) {
        int length = 0;
        while (body.get(body.position() + length) != 0) {
            length++;
        }
        String text = readPrintable(body, length);
        body.get();
        return text;
    }

    private static String readPrintable(ByteBuffer body, int length) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < length; i++) {
            byte next = body.get();
            text.append(
                    next >= ' '
                            ? Character.toString(next)
                            : "\\" + HexFormat.of().toHexDigits(next));
        }
        return text.toString();
    }

    /** Drops the connection without a Terminate message. */
    public void drop() throws IOException {
        socket.close();
    }

    @Override
    public void close() throws Exception {
        owner.close();
    }
}

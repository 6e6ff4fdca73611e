package dev.shoal.router.session;

import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.session.state.ClientOutput;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The first packet of a connection: an int32 length, an int32 code, and what the code calls for. */
public sealed interface StartupPacket {
    /** PostgreSQL's limit. */
    int LONGEST = 10_000;

    record TlsRequest() implements StartupPacket {}

    record GssRequest() implements StartupPacket {}

    /** An int32 process id and a key. */
    record Cancel(int processId, int key) implements StartupPacket {}

    /** The code is the protocol version. Names and values follow, and then a zero. */
    record Login(int minorVersion, Map<String, String> parameters) implements StartupPacket {
        public String user() {
            return parameters.getOrDefault("user", "");
        }

        public String database() {
            String database = parameters.getOrDefault("database", "");
            return database.isEmpty() ? user() : database;
        }

        /** Tells a client that asked for more than protocol 3.0 what it gets. */
        public void negotiate(MessageWriter out) {
            List<byte[]> options = parameters.keySet().stream()
                    .filter(name -> name.startsWith("_pq_."))
                    .map(name -> name.getBytes(StandardCharsets.UTF_8))
                    .toList();
            if (minorVersion > 0 || !options.isEmpty()) {
                out.begin(
                        'v',
                        8 + options.stream().mapToInt(name -> name.length + 1).sum());
                out.int32(3 << 16).int32(options.size());
                options.forEach(out::string);
            }
        }
    }

    static StartupPacket read(MessageReader in) {
        int code = in.int32();
        return switch (code) {
            case 80877102 -> new Cancel(in.int32(), in.int32());
            case 80877103 -> new TlsRequest();
            case 80877104 -> new GssRequest();
            default -> login(code, in);
        };
    }

    private static Login login(int version, MessageReader in) {
        if (version >>> 16 != 3) {
            throw ShoalException.refuse(
                    "unsupported frontend protocol " + (version >>> 16) + "." + (version & 0xffff), "Use protocol 3.");
        }
        Map<String, String> parameters = new LinkedHashMap<>();
        for (String name = in.string(StandardCharsets.UTF_8);
                !name.isEmpty();
                name = in.string(StandardCharsets.UTF_8)) {
            parameters.put(name, in.string(StandardCharsets.UTF_8));
        }
        Login login = new Login(version & 0xffff, parameters);
        if (login.user().isEmpty()) {
            throw ShoalException.of(
                    SqlState.INVALID_AUTHORIZATION_SPECIFICATION,
                    "no PostgreSQL user name specified in startup packet");
        }
        if (!List.of("false", "off", "no", "0").contains(parameters.getOrDefault("replication", "false"))) {
            throw ShoalException.refuse(
                    "replication connections do not go through Shoal", "Connect to each server itself.");
        }
        return login;
    }

    /** Tells a client that has no session why its connection ends. */
    static void reject(MessageWriter out, ShoalException reason) {
        ClientOutput.writeFields(out, 'E', reason.fatal().fields(), StandardCharsets.UTF_8);
        out.flush();
    }
}

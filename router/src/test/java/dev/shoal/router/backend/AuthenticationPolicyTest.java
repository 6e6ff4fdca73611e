package dev.shoal.router.backend;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.catalog.Node;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.StringReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AuthenticationPolicyTest {
    private static final int CLEARTEXT_PASSWORD_REQUEST = 3;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            true  | ''                                                                     | true
            true  | requireAuth=scram-sha-256                                              | false
            true  | requireAuth=!password                                                  | false
            false | ''                                                                     | false
            false | sslmode=require                                                        | false
            false | sslmode=verify-ca                                                      | true
            false | sslmode=verify-full                                                    | true
            false | ssl=true                                                               | true
            false | sslmode=verify-full sslfactory=org.postgresql.ssl.NonValidatingFactory | false
            false | requireAuth=password,md5                                               | true
            false | requireAuth=!md5                                                       | false
            """)
    void cleartextNeedsLoopbackOrAVerifiedServer(boolean isLoopback, String properties, boolean expected)
            throws IOException {
        assertThat(AuthenticationPolicy.forServer(isLoopback, parseProperties(properties), false)
                        .allowsCleartext())
                .isEqualTo(expected);
    }

    /** The mock always listens on loopback: {@code isLoopback} is what the policy is told. */
    @ParameterizedTest
    @CsvSource({"true, false", "true, true", "false, false", "false, true"})
    void anUnverifiedServerNeverReceivesThePassword(boolean isLoopback, boolean requiresPassword) throws Exception {
        Properties properties = parseProperties("user=alice password=secret sslmode=disable");
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            FutureTask<String> received = new FutureTask<>(() -> requestCleartextPassword(listener));
            Thread.ofPlatform().daemon().start(received);
            Node node = Node.coordinator(listener.getInetAddress().getHostAddress(), listener.getLocalPort());
            AuthenticationPolicy policy = AuthenticationPolicy.forServer(isLoopback, properties, requiresPassword);

            ShoalException error = catchThrowableOfType(
                    ShoalException.class,
                    () -> new Connector("shop", properties, new Properties()).logIn(node, policy, Map.of()));

            assertThat(received.get().contains("secret")).isEqualTo(isLoopback);
            assertThat(error.is(SqlState.INVALID_AUTHORIZATION_SPECIFICATION)).isEqualTo(!isLoopback);
        }
    }

    /** Returns what the client sends after the request. */
    private static String requestCleartextPassword(ServerSocket listener) throws IOException {
        try (Socket socket = listener.accept()) {
            DataInputStream in = new DataInputStream(socket.getInputStream());
            in.skipNBytes(in.readInt() - 4);
            DataOutputStream out = new DataOutputStream(socket.getOutputStream());
            out.writeByte('R');
            out.writeInt(8);
            out.writeInt(CLEARTEXT_PASSWORD_REQUEST);
            socket.shutdownOutput();
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private static Properties parseProperties(String text) throws IOException {
        Properties properties = new Properties();
        properties.load(new StringReader(text.replace(' ', '\n')));
        return properties;
    }
}

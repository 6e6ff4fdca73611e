package dev.shoal.it.limits;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Corrupt message sequences end in an error or a closed connection: never in a hang, an internal error or a leak. */
class ProtocolFuzzTest {
    private static final long SEED = Long.getLong("shoal.seed", 1);
    private static final int ROUNDS = Integer.getInteger("shoal.rounds", 300);
    private static final byte[] BOUNDARY_BYTES = {0, 1, 2, 4, 0x7f, -128, -1, 'S', 'P', '$', '(', ';'};
    private static final String SELECT = "SELECT id, ARRAY[note] FROM t WHERE id = $1 OR note = $2";

    private static final List<Messages> MESSAGE_SEQUENCES = List.of(
            new Messages().query("BEGIN; SAVEPOINT a; SELECT count(*) FROM t WHERE id = -1"),
            new Messages().query("ROLLBACK TO a"),
            new Messages().query("SET LOCAL work_mem = '1MB'; COMMIT AND CHAIN"),
            new Messages().query("PREPARE s (int) AS SELECT $1 FROM t; EXECUTE s (1); DEALLOCATE s"),
            new Messages().query("COPY t FROM STDIN"),
            new Messages().add('d', "1\tone\n".getBytes(UTF_8)).add('c'),
            new Messages().add('f', "no"),
            new Messages().run(SELECT, List.of(Messages.encode(1), "one"), 1, 1),
            new Messages().run("INSERT INTO t VALUES ($1, $2)", List.of(Messages.encode(2), "two")),
            new Messages().run("SELECT set_config($1, 'v', true)", List.of("app.name")),
            new Messages().run("EXPLAIN SELECT * FROM t"),
            new Messages().parse("s", SELECT, 23, 0).add('D', 'S', "s"),
            new Messages().bind("p", "s", List.of(1, "one"), 0, 1),
            new Messages().add('D', 'P', "p"),
            new Messages().execute("p", 1),
            new Messages().add('C', 'S', "s").add('C', 'P', "p"),
            new Messages().add('F', 177, (short) 0, (short) 2, 1, '1', 1, '2', (short) 0),
            new Messages().add('H'),
            new Messages().sync(),
            new Messages().sync());

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private static Login router;

    private final Random random = new Random(SEED);

    @BeforeAll
    static void startRouter() {
        db.run("CREATE TABLE t (id int, note text); SELECT create_distributed_table('t', 'id', shard_count => 2)");
        router = db.startRouter("--pool-size=1").login();
    }

    /** With a pool of one, this waits for whatever a dead session has kept. */
    @AfterEach
    void assertAnotherSessionWorks() {
        db.newSession(router)
                .assertSameAsPostgres("SELECT count(*), current_setting('work_mem') FROM t WHERE note = 'nothing'");
    }

    private byte[] corruptBytes(byte[] bytes, int from, int faults) {
        for (int i = 0; i < faults && from < bytes.length; i++) {
            bytes[random.nextInt(from, bytes.length)] = random.nextBoolean()
                    ? BOUNDARY_BYTES[random.nextInt(BOUNDARY_BYTES.length)]
                    : (byte) random.nextInt();
        }
        return bytes;
    }

    /** Mostly the framing is kept, so that a sequence gets past its first fault. */
    private byte[] generateMessages() {
        Messages all = new Messages();
        for (int i = 0; i < 40; i++) {
            byte[] piece = MESSAGE_SEQUENCES
                    .get(random.nextInt(MESSAGE_SEQUENCES.size()))
                    .bytes();
            int length = ByteBuffer.wrap(piece).getInt(1) + 1;
            byte[] first = corruptBytes(Arrays.copyOf(piece, length), 5, random.nextInt(6) / 4);
            byte[] rest = Arrays.copyOfRange(piece, length, piece.length);
            all.raw(first, corruptBytes(rest, 0, random.nextInt(10) / 9));
        }
        return all.bytes();
    }

    private static void assertEndsCleanly(ProtocolClient protocolClient, byte[] bytes) throws IOException {
        protocolClient.send(bytes);
        assertThat(protocolClient.finish())
                .as(new String(bytes, ISO_8859_1))
                .noneMatch(line -> line.contains(ProtocolClient.INTERNAL_ERROR))
                .endsWith(ProtocolClient.CLOSED);
    }

    @Test
    void corruptMessagesAfterLoginEndCleanly() throws Exception {
        for (int round = 0; round < ROUNDS / 3; round++) {
            try (ProtocolClient protocolClient = ProtocolClient.loggedIn(router)) {
                assertEndsCleanly(protocolClient, generateMessages());
            }
        }
    }

    @Test
    void corruptMessagesBeforeLoginEndCleanly() throws Exception {
        for (int round = 0; round < ROUNDS; round++) {
            byte[] bytes = new Messages()
                    .packet(ProtocolClient.TLS_REQUEST)
                    .packet(
                            ProtocolClient.PROTOCOL_3_0,
                            "user",
                            Cluster.OWNER,
                            "database",
                            db.name(),
                            "options",
                            "-c a.b=c",
                            "")
                    .add('p', "")
                    .bytes();
            int from = random.nextBoolean() ? 0 : 8;
            try (ProtocolClient protocolClient = ProtocolClient.open(router)) {
                protocolClient.send(
                        corruptBytes(Arrays.copyOfRange(bytes, from, bytes.length), 0, 1 + random.nextInt(3)));
                assertThat(protocolClient.drain()).doesNotContain("XX000", "server_version");
            }
        }
    }
}

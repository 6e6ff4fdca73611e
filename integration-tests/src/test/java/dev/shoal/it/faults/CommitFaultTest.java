package dev.shoal.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Kills the router, a worker and the coordinator at each step of each kind of commit. */
@Tag("slow")
class CommitFaultTest {
    private static final List<String> UNDECIDED =
            List.of("commit.before-prepare", "commit.during-prepare", "commit.after-prepare");
    private static final List<String> DECIDED = List.of("commit.after-decision", "commit.during-finish");

    private static final Cluster cluster = Cluster.start(2);
    private static final TestDatabase db = cluster.newDatabase();
    private static int tables;

    @AfterAll
    static void stop() {
        try (cluster) {
            db.close();
        }
    }

    @AfterEach
    void stopObserving() {
        FaultPoint.observe(point -> {});
    }

    static Stream<Arguments> steps() {
        return Stream.of(CommitScenario.values())
                .flatMap(work ->
                        Stream.concat(UNDECIDED.stream(), DECIDED.stream()).map(step -> Arguments.of(work, step)));
    }

    @ParameterizedTest
    @MethodSource("steps")
    void routerDies(CommitScenario work, String step) throws SQLException {
        String table = newTable(work);
        try (TestRouter router = db.startRouter();
                Connection client = router.login().connect()) {
            router.pauseAt(step);
            var outcome = CompletableFuture.supplyAsync(
                    () -> catchThrowableOfType(SQLException.class, () -> work.run(client, table)));
            router.awaitPause();
            router.kill();
            assertThat((Throwable) outcome.join()).isNotNull();
        }
        boolean decided = DECIDED.contains(step);
        if (!work.changesSchema()) {
            // A reader waits for recovery, and sees no partial commit.
            assertThat(work.applied(db, db.session().shoal(), table)).isEqualTo(decided ? 1 : 0);
        }
        assertThat(RecoveryAssertions.isApplied(db, work, table)).isEqualTo(decided);
    }

    @ParameterizedTest
    @MethodSource("steps")
    void preparedWorkerDies(CommitScenario work, String step) throws Exception {
        boolean acknowledged = serverDies(cluster.worker(1), work, step);

        if (!step.equals("commit.during-prepare")) {
            assertThat(acknowledged).isEqualTo(!step.equals("commit.before-prepare"));
        }
    }

    @ParameterizedTest
    @MethodSource("steps")
    void decidingNodeDies(CommitScenario work, String step) throws Exception {
        Server decidingNode = work.changesSchema() ? cluster.coordinator() : cluster.worker(2);

        assertThat(serverDies(decidingNode, work, step)).isEqualTo(DECIDED.contains(step));
    }

    private static boolean serverDies(Server victim, CommitScenario work, String step) throws Exception {
        String table = newTable(work);
        AtomicBoolean killed = new AtomicBoolean();
        SQLException failure;
        try (Connection client = db.login(Frontend.PROXY).connect()) {
            FaultPoint.observe(point -> {
                if (point.equals(step) && !killed.getAndSet(true)) {
                    kill(victim);
                }
            });
            failure = catchThrowableOfType(SQLException.class, () -> work.run(client, table));
        }
        assertThat(killed).isTrue();
        victim.start();
        // The pool trusts a connection for half a second after its last use, which a restart can beat.
        Await.waitUntil(
                "the router has noticed the restart",
                () -> catchThrowableOfType(SQLException.class, () -> {
                            try (Connection client = db.login(Frontend.PROXY).connect()) {
                                Jdbc.value(client, "SELECT count(*) FROM " + table);
                            }
                        })
                        == null);
        assertThat(RecoveryAssertions.isApplied(db, work, table)).isEqualTo(failure == null);
        return failure == null;
    }

    private static void kill(Server server) {
        try {
            server.kill();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String newTable(CommitScenario work) throws SQLException {
        String table = "t" + ++tables;
        try (Connection shoal = db.login(Frontend.PROXY).connect()) {
            work.setUp(shoal, table);
        }
        return table;
    }
}

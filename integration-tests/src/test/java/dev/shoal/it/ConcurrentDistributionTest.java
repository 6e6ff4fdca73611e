package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Pause;
import dev.shoal.it.fixture.TestDatabase;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** {@code create_distributed_table_concurrently} lets clients write, and loses none of their changes. */
class ConcurrentDistributionTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Pause pause = new Pause();

    private final DifferentialSession session = db.session();

    @Test
    void keepsChangesToATableWithKeys() {
        session.assertSameAsPostgres("""
                CREATE TABLE tenant (id int PRIMARY KEY);
                INSERT INTO tenant SELECT generate_series(0, 9);
                SELECT create_distributed_table('tenant', 'id', shard_count => 4);
                CREATE TABLE account (tenant int REFERENCES tenant, gone int, id serial, email text UNIQUE, at timestamptz,
                    share float8 CHECK (share >= 0), doubled float8 GENERATED ALWAYS AS (share * 2) STORED,
                    PRIMARY KEY (tenant, id));
                ALTER TABLE account DROP gone;
                CREATE INDEX ON account (lower(email));
                INSERT INTO account (tenant, email, at, share)
                SELECT g % 10, 'u' || g, '2026-01-01 00:00+00', 1.0 / g FROM generate_series(1, 3000) g""");

        distributeBeside("'account', 'tenant'", """
                SET TimeZone = 'Asia/Tokyo';
                UPDATE account SET share = share + 1;
                RESET TimeZone;
                UPDATE account SET tenant = 9 - tenant WHERE id % 7 = 0;
                DELETE FROM account WHERE id % 5 = 0;
                INSERT INTO account (tenant, email) VALUES (1, E'a"\\\\,(\\t'), (2, NULL), (3, '');
                BEGIN;
                DELETE FROM account;
                ROLLBACK""");

        session.assertSameAsPostgres("""
                SELECT * FROM account ORDER BY id;
                SELECT id FROM account WHERE email = 'u7';
                -- fails
                INSERT INTO account (tenant, email) VALUES (5, 'u1');
                -- fails
                DELETE FROM tenant WHERE id = 1""");
    }

    @Test
    void keepsChangesToPartitionsWithDuplicateRows() {
        session.assertSameAsPostgres("""
                CREATE TABLE event (device text, day int, detail json) PARTITION BY RANGE (day);
                CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (0) TO (5);
                CREATE TABLE event_2 (detail json, day int, device text);
                ALTER TABLE event ATTACH PARTITION event_2 DEFAULT;
                CREATE INDEX ON event (day);
                INSERT INTO event SELECT nullif(g % 4, 0), g % 10, '{"a":  1}' FROM generate_series(1, 200) g""");

        distributeBeside("'event', 'device', shard_count => 3", """
                DELETE FROM event_1 WHERE ctid = '(0,1)';
                UPDATE event SET day = day + 3 WHERE day IN (3, 4);
                INSERT INTO event SELECT * FROM event WHERE day = 2""");

        session.assertSameAsPostgres("SELECT device, day, detail::text, count(*) FROM event GROUP BY 1, 2, 3");
    }

    @Test
    void aFailureLeavesTheTableLocal() {
        session.execute(
                "CREATE TABLE booking (room int, during int4range, note json, EXCLUDE USING gist (during WITH &&))",
                "INSERT INTO booking VALUES (1, '[1,2)')");
        String distribute = "SELECT create_distributed_table_concurrently('booking', 'room', shard_count => 2)";

        session.assertRefused(distribute);
        session.assertRefused("SELECT create_distributed_table_concurrently('booking', 'note')");
        session.execute("BEGIN");
        session.assertFails("25001", distribute);
        session.execute("ROLLBACK");

        assertThat(session.queryColumn("SELECT room FROM booking")).containsExactly("1");
        assertThat(db.queryColumnOn(
                        db.cluster().coordinator(),
                        "SELECT tgname FROM pg_trigger WHERE tgrelid = 'booking'::regclass"))
                .isEmpty();
    }

    private void distributeBeside(String arguments, String writes) {
        int tableCount =
                session.queryColumn("SELECT table_name FROM citus_tables").size();
        try (DifferentialSession administrator = db.newSession(Frontend.PROXY)) {
            Future<?> distribution = pause.runUntilFaultPoint(
                    "distribution.copied",
                    administrator,
                    "SELECT create_distributed_table_concurrently(" + arguments + ")");
            session.assertSameAsPostgres(writes);
            pause.finish(distribution);
        }
        assertThat(session.queryColumn("SELECT table_name FROM citus_tables")).hasSizeGreaterThan(tableCount);
        assertThat(db.queryColumnOn(db.cluster().coordinator(), "SELECT count(*) FROM shoal.distribution_change"))
                .containsExactly("0");
    }
}

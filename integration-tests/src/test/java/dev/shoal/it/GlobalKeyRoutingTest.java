package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.time.OffsetDateTime;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The shards that a condition on a global key reads. The case file global_key_routing.sql compares the results. */
class GlobalKeyRoutingTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTables() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE TABLE item (tenant int, id int, code text, seat int UNIQUE DEFERRABLE, email text, removed date,
                    active bool, PRIMARY KEY (id, code));
                CREATE UNIQUE INDEX ON item (email) WHERE removed IS NULL AND active;
                CREATE TABLE event (tenant int, id int, at timestamptz, PRIMARY KEY (id, at)) PARTITION BY HASH (id);
                CREATE TABLE event_even PARTITION OF event FOR VALUES WITH (MODULUS 2, REMAINDER 0);
                CREATE TABLE event_odd PARTITION OF event FOR VALUES WITH (MODULUS 2, REMAINDER 1);
                SELECT create_distributed_table('item', 'tenant'), create_distributed_table('event', 'tenant');
                INSERT INTO item SELECT g % 10, g, 'c' || g, g, 'e' || g, NULL, true FROM generate_series(1, 40) g;
                INSERT INTO event SELECT g % 10, g, '2024-01-01 00:00+00' FROM generate_series(1, 40) g""");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM item WHERE id = 7 AND code = 'c7'",
                "SELECT * FROM item WHERE (code, id) IN (('c7', 7), ('c17', 17))",
                "UPDATE item SET removed = NULL WHERE (id, code) = (7, 'c7')",
                "SELECT * FROM event WHERE id = 7 AND at = '2024-01-01 00:00+00' FOR UPDATE",
                "DELETE FROM event WHERE id IN (3, 13) AND at = '2024-01-01 00:00+00'",
                "SELECT * FROM item WHERE seat = 7",
                "DELETE FROM item WHERE seat = 7",
                "SELECT * FROM item WHERE email = 'e7' AND active = true AND removed IS NULL"
            })
    void aWholeKeyReadsOneShard(String sql) {
        assertThat(db.session().queryText("EXPLAIN " + sql)).contains("on 1 of 4");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT * FROM item WHERE id = 7",
                "SELECT * FROM event WHERE id = 7",
                "SELECT * FROM item WHERE email = 'e7' AND active"
            })
    void aPartOfAKeyOrPredicateReadsEveryShard(String sql) {
        assertThat(db.session().queryText("EXPLAIN " + sql)).contains("on 4 of 4");
    }

    @Test
    void parametersFindTheirRows() {
        for (int id = 1; id <= 12; id++) {
            db.session().assertSameAsPostgres("SELECT tenant FROM item WHERE id = ? AND code = ?", id, "c" + id);
            db.session()
                    .assertSameAsPostgres(
                            "SELECT tenant FROM event WHERE id = ? AND at = ?",
                            (long) id,
                            OffsetDateTime.parse("2024-01-01T02:00+02:00"));
        }
    }

    @Test
    void aSnapshotSeesADeletedRowBesideItsOwnWithTheSameKey() {
        DifferentialSession reader = db.newSession(db.login(Frontend.PROXY));
        reader.assertSameAsPostgres("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM item");
        db.run("DELETE FROM item WHERE id > 36");

        reader.assertSameAsPostgres("INSERT INTO item SELECT g + 2, g, 'c' || g FROM generate_series(37, 40) g");
        for (int id = 37; id <= 40; id++) {
            reader.assertSameAsPostgres("SELECT tenant FROM item WHERE id = ? AND code = ? ORDER BY 1", id, "c" + id);
        }
        reader.assertSameAsPostgres("ROLLBACK");
    }
}

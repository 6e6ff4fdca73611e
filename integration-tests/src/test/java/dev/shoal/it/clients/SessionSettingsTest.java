package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import org.junit.jupiter.api.Test;

/** The settings and encodings that a session gets from its login are the same on every node. */
class SessionSettingsTest {
    private static final String CREATE_TABLE = """
            CREATE TABLE word (spelling text PRIMARY KEY, added timestamptz DEFAULT '2024-01-02 20:00+00');
            SELECT create_distributed_table('word', 'spelling', shard_count => 8);
            INSERT INTO word VALUES ('plain'), ('é'), ('Ã©'), ('þ');
            """;

    @Test
    void keysAreRoutedInEveryClientEncoding() throws IOException {
        try (TestDatabase db = TestDatabase.create()) {
            db.run(CREATE_TABLE + "INSERT INTO word VALUES ('ŋ'), ('ẁ')");
            assertFindsKey(db, "SQL_ASCII", "\\303\\251");
            assertFindsKey(db, "LATIN6", "\\277");
            assertFindsKey(db, "LATIN8", "\\270");
        }
    }

    /** Has psql substitute the key as raw bytes of the client encoding. */
    private static void assertFindsKey(TestDatabase db, String encoding, String octalBytes) throws IOException {
        String script = """
                printf "SELECT count(*) FROM word WHERE spelling = '%1$s';
                    SELECT count(*) FROM word WHERE spelling = E'%1$s';
                    SELECT count(*) FROM word WHERE spelling = '%1$s'::varchar(5);
                    SELECT count(*) FROM word a JOIN word b ON a.spelling = b.spelling AND b.spelling = '%1$s';" | "$0" -XAtw "$@"
                """.formatted(octalBytes);
        String output = Program.of("sh", "-c", script, Cluster.findClientProgram("psql"))
                .with("PGCLIENTENCODING", encoding)
                .run(db.login(Frontend.PROXY));

        assertThat(output).as(encoding).isEqualTo("1\n".repeat(4));
    }

    @Test
    void byteEscapesDenoteCharactersOfTheServerEncoding() {
        try (TestDatabase db = Cluster.shared().newDatabase(2, "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")) {
            db.run(CREATE_TABLE + """
                    SELECT spelling FROM word WHERE spelling = E'\\351';
                    SELECT spelling FROM word WHERE spelling = E'\\303\\xa9';
                    INSERT INTO word VALUES (E'it''s \\374\\\\');
                    SELECT spelling FROM word WHERE spelling = 'it''s ü\\'""");
        }
    }

    @Test
    void settingsOfALoginTriggerApplyOnTheShards() {
        try (TestDatabase db = TestDatabase.create()) {
            assumeTrue(
                    Integer.parseInt(db.session().queryValue("SHOW server_version_num")) >= 170000,
                    "login triggers need PostgreSQL 17");
            db.run(CREATE_TABLE);
            db.newSuperuserSession().assertSameAsPostgres("""
                    CREATE FUNCTION set_tenant() RETURNS event_trigger LANGUAGE plpgsql AS $$
                    BEGIN
                        PERFORM set_config('app.tenant', '42', false);
                        SET IntervalStyle = iso_8601;
                        SET lock_timeout = '7min';
                    END $$;
                    CREATE EVENT TRIGGER set_tenant ON login EXECUTE FUNCTION set_tenant()""");

            db.newSession(Frontend.PROXY).assertSameAsPostgres("""
                    SELECT current_setting('app.tenant', true), added - '2024-01-01+00' FROM word;
                    SHOW lock_timeout""");
        }
    }

    @Test
    void privilegedSettingsOfARoleApplyOnTheShards() {
        try (TestDatabase db = TestDatabase.create()) {
            db.run(CREATE_TABLE + """
                    CREATE FUNCTION reject_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'trigger fired'; END $$;
                    CREATE TRIGGER reject_row BEFORE INSERT ON word FOR EACH ROW EXECUTE FUNCTION reject_row()""");
            DifferentialSession superuser = db.newSuperuserSession();
            superuser.assertSameAsPostgres("""
                    CREATE ROLE loader LOGIN PASSWORD '%s';
                    GRANT ALL ON word TO loader;
                    ALTER ROLE loader SET session_replication_role = replica;
                    GRANT SET ON PARAMETER session_replication_role TO loader""".formatted(Cluster.PASSWORD));

            try (DifferentialSession loader =
                    db.newSession(db.login(Frontend.PROXY).as("loader", Cluster.PASSWORD))) {
                loader.assertSameAsPostgres("""
                        INSERT INTO word VALUES ('loaded');
                        SET session_replication_role = origin;
                        -- fails
                        INSERT INTO word VALUES ('rejected');
                        RESET session_replication_role;
                        INSERT INTO word VALUES ('reloaded');
                        SELECT count(*) FROM word""");
            } finally {
                superuser.assertSameAsPostgres("REVOKE SET ON PARAMETER session_replication_role FROM loader");
            }
        }
    }

    @Test
    void defaultsOfHllStayWithTheirSession() {
        try (TestDatabase db = TestDatabase.create()) {
            db.createExtension("hll");
            db.run(CREATE_TABLE);
            String aggregate = "SELECT hll_log2m(hll_add_agg(hll_hash_text(spelling))) FROM word";
            try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
                session.assertSameAsPostgres(
                        "SELECT 1 FROM hll_set_defaults(5, 5, -1, 1); SELECT hll_log2m(hll_empty())");
                session.assertRefused(aggregate);
            }
            db.run("SELECT hll_log2m(hll_empty()); " + aggregate);
        }
    }
}

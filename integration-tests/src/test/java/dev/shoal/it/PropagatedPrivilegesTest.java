package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Roles, owners, grants and policies reach the shards. Role names are unique, since servers are shared. */
class PropagatedPrivilegesTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private static DifferentialSession login(String role, String password) {
        return db.newSession(db.login(Frontend.PROXY).as(role, password));
    }

    @Test
    void grantsHoldOnTheShards() {
        db.run("""
                CREATE ROLE propagated_staff;
                DO $$ BEGIN CREATE ROLE propagated_clerk LOGIN PASSWORD 'it''s' IN ROLE propagated_staff; END $$;
                CREATE SCHEMA pay;
                CREATE TABLE pay.slip (id int, name text, amount int);
                GRANT SELECT (id, name) ON pay.slip TO propagated_staff;
                INSERT INTO pay.slip SELECT g, 'n' || g, g FROM generate_series(1, 8) g;
                SELECT create_distributed_table('pay.slip', 'id', shard_count => 4)""");
        DifferentialSession clerk = login("propagated_clerk", "it's");
        clerk.assertFailsAsPostgres("SELECT id FROM pay.slip");

        db.run("GRANT USAGE ON SCHEMA pay TO propagated_staff");
        clerk.assertSameAsPostgres("SELECT id, name FROM pay.slip");
        clerk.assertFailsAsPostgres("SELECT sum(amount) FROM pay.slip");
        clerk.assertFailsAsPostgres("INSERT INTO pay.slip VALUES (9)");
        clerk.assertFailsAsPostgres("TRUNCATE pay.slip");
        clerk.assertFails("42501", "SELECT undistribute_table('pay.slip')");
        clerk.assertFails(
                "42501",
                "SELECT citus_add_node('127.0.0.1', " + db.cluster().worker(1).port() + ")");

        db.run("GRANT ALL ON ALL TABLES IN SCHEMA pay TO propagated_staff");
        clerk.assertSameAsPostgres("TRUNCATE pay.slip; INSERT INTO pay.slip VALUES (9); SELECT * FROM pay.slip");

        db.run("REVOKE propagated_staff FROM propagated_clerk; GRANT USAGE ON SCHEMA pay TO PUBLIC");
        clerk.assertFailsAsPostgres("SELECT id FROM pay.slip");
    }

    @Test
    void aRevokeNeverLeavesThePrivilegeOnTheShards() {
        db.run("""
                CREATE ROLE propagated_giver LOGIN PASSWORD 'g';
                CREATE ROLE propagated_taker LOGIN PASSWORD 't';
                CREATE TABLE secret (id int);
                GRANT SELECT, INSERT ON secret TO propagated_giver WITH GRANT OPTION""");
        DifferentialSession giver = login("propagated_giver", "g");
        DifferentialSession taker = login("propagated_taker", "t");
        giver.assertSameAsPostgres("GRANT SELECT ON secret TO propagated_taker");
        db.run("SELECT create_distributed_table('secret', 'id', shard_count => 2)");

        giver.assertSameAsPostgres(
                "GRANT INSERT ON secret TO propagated_taker; REVOKE INSERT ON secret FROM propagated_taker");
        taker.assertFailsAsPostgres("INSERT INTO secret VALUES (1)");

        giver.assertRefused("REVOKE SELECT ON secret FROM propagated_taker");
        db.run("REVOKE GRANT OPTION FOR SELECT ON secret FROM propagated_giver CASCADE");
        taker.assertFailsAsPostgres("SELECT * FROM secret");
    }

    @Test
    void anOrdinaryRoleDistributesItsOwnTables() {
        db.run("""
                CREATE ROLE propagated_maker LOGIN PASSWORD 'first';
                ALTER ROLE propagated_maker PASSWORD 'second';
                GRANT propagated_maker TO CURRENT_USER;
                CREATE SCHEMA workshop AUTHORIZATION propagated_maker""");
        login("propagated_maker", "second").assertSameAsPostgres("""
                CREATE TYPE workshop.state AS ENUM ('new');
                CREATE TABLE workshop.tool (id int PRIMARY KEY, state workshop.state);
                CREATE TABLE workshop.job (id serial, tool int REFERENCES workshop.tool);
                SELECT create_reference_table('workshop.tool');
                SELECT create_distributed_table('workshop.job', 'id', shard_count => 2);
                INSERT INTO workshop.tool VALUES (1, 'new');
                INSERT INTO workshop.job (tool) VALUES (1), (1);
                ALTER TABLE workshop.job ADD n serial;
                SELECT j.id, state FROM workshop.job j JOIN workshop.tool t ON t.id = tool""");

        db.run("""
                REASSIGN OWNED BY propagated_maker TO CURRENT_USER;
                DROP OWNED BY propagated_maker;
                DROP ROLE propagated_maker;
                SELECT count(*) FROM workshop.job""");
        assertThat(db.queryColumnOn(
                        db.cluster().worker(1), "SELECT 1 FROM pg_roles WHERE rolname = 'propagated_maker'"))
                .isEmpty();
    }

    @Test
    void membershipIsRevokedWhoeverGrantedIt() {
        db.run("""
                CREATE ROLE propagated_readers;
                CREATE ROLE propagated_manager LOGIN PASSWORD 'm';
                CREATE ROLE propagated_member LOGIN PASSWORD 'r';
                GRANT propagated_readers TO propagated_manager WITH ADMIN OPTION;
                CREATE TABLE report (id int);
                SELECT create_distributed_table('report', 'id', shard_count => 2);
                GRANT SELECT ON report TO propagated_readers""");
        DifferentialSession manager = login("propagated_manager", "m");
        DifferentialSession superuser = db.newSuperuserSession();
        String isMember = "SELECT pg_has_role('propagated_member', 'propagated_readers', 'USAGE')";
        boolean tracksGrantors = Integer.parseInt(superuser.queryValue("SHOW server_version_num")) >= 160000;

        manager.assertSameAsPostgres("GRANT propagated_readers TO propagated_member");
        login("propagated_member", "r").assertSameAsPostgres("SELECT * FROM report");
        superuser.assertSameAsPostgres(
                "REVOKE propagated_readers FROM propagated_member GRANTED BY propagated_manager");
        assertThat(db.queryColumnOn(db.cluster().worker(1), isMember)).containsExactly("f");

        manager.assertSameAsPostgres("GRANT propagated_readers TO propagated_member");
        db.run("REVOKE propagated_readers FROM propagated_manager CASCADE");
        assertThat(db.queryColumnOn(db.cluster().worker(1), isMember)).containsExactly(tracksGrantors ? "f" : "t");
    }

    @Test
    void privilegeToSetAParameterHoldsOnTheWorkers() {
        db.run("""
                CREATE ROLE propagated_loader LOGIN PASSWORD 'l';
                CREATE TABLE loaded (id int);
                SELECT create_distributed_table('loaded', 'id', shard_count => 2);
                GRANT SELECT ON loaded TO propagated_loader""");
        DifferentialSession superuser = db.newSuperuserSession();
        superuser.assertSameAsPostgres("GRANT SET ON PARAMETER session_replication_role TO propagated_loader");

        login("propagated_loader", "l")
                .assertSameAsPostgres("SET session_replication_role = replica; SELECT * FROM loaded");

        superuser.assertSameAsPostgres("REVOKE SET ON PARAMETER session_replication_role FROM propagated_loader");
    }

    @Test
    void ownerWhoCannotCreateAnotherRolesObjectsIsToldHowToAddAWorker() {
        try (TestDatabase growing = db.cluster().newDatabase(1)) {
            growing.newSuperuserSession().execute("CREATE SCHEMA of_superuser");
            String addWorker = "SELECT citus_add_node('127.0.0.1', %d)"
                    .formatted(db.cluster().worker(2).port());

            assertThat(growing.session().assertRefused(addWorker)).contains("as a superuser");
            growing.newSuperuserSession().execute(addWorker);
        }
    }

    @Test
    void revokedBuiltInFunctionDoesNotRunOnTheShards() {
        db.run("""
                CREATE TABLE phrase (id int, words text);
                SELECT create_distributed_table('phrase', 'id', shard_count => 2);
                INSERT INTO phrase VALUES (1, 'a b')""");
        DifferentialSession superuser = db.newSuperuserSession();

        superuser.assertSameAsPostgres("REVOKE EXECUTE ON FUNCTION initcap(text) FROM PUBLIC");
        db.session().assertFailsAsPostgres("SELECT initcap(words) FROM phrase");

        superuser.assertSameAsPostgres("GRANT EXECUTE ON FUNCTION initcap(text) TO PUBLIC");
        db.run("SELECT initcap(words) FROM phrase");
    }

    @Test
    void policiesHoldAndHideNoRowFromAMove() {
        db.run("""
                CREATE TABLE note (tenant int, body text);
                INSERT INTO note SELECT g % 4, 'n' || g FROM generate_series(1, 12) g;
                ALTER TABLE note ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                CREATE POLICY own ON note USING (tenant = current_setting('app.tenant')::int);
                SET app.tenant = 1;
                SELECT create_distributed_table('note', 'tenant', shard_count => 4);
                SELECT * FROM note;
                -- fails
                INSERT INTO note VALUES (2, 'theirs');
                ALTER POLICY own ON note USING (tenant <> current_setting('app.tenant')::int);
                SELECT * FROM note;
                ALTER TABLE note ADD id serial;
                SELECT alter_distributed_table('note', shard_count => 2);
                SELECT count(*) FROM note;
                ALTER TABLE note NO FORCE ROW LEVEL SECURITY;
                SELECT count(DISTINCT id) FROM note""");
    }
}

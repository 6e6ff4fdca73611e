package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A role that has privileges on views, and none on the tables under them. */
class ViewOwnerTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    private static DifferentialSession reader;

    @BeforeAll
    static void createViews() {
        db.run("""
                CREATE ROLE document_reader LOGIN PASSWORD '%s';
                SET citus.shard_count = 4;
                CREATE SCHEMA private;
                CREATE SCHEMA api;
                CREATE SEQUENCE api.document_id;
                CREATE TABLE private.document (tenant int, id int DEFAULT nextval('api.document_id'), title text, secret text DEFAULT 's', PRIMARY KEY (tenant, id));
                CREATE TABLE private.revision (tenant int, id int, number int);
                CREATE TABLE private.member (login name, tenant int);
                CREATE VIEW api.document AS SELECT tenant, id, title FROM private.document
                    WHERE tenant IN (SELECT tenant FROM private.member WHERE login = current_user) WITH CHECK OPTION;
                GRANT USAGE ON SCHEMA api TO document_reader;
                GRANT ALL ON api.document, api.document_id TO document_reader;
                SELECT create_reference_table('private.member');
                SELECT create_distributed_table('private.document', 'tenant');
                SELECT create_distributed_table('private.revision', 'tenant');
                INSERT INTO private.document (tenant, title) SELECT g %% 8, 't' || g FROM generate_series(1, 24) g ORDER BY g;
                INSERT INTO private.revision SELECT g %% 8, g, g FROM generate_series(1, 24) g;
                INSERT INTO private.member SELECT 'document_reader', generate_series(1, 5);
                CREATE VIEW api.title AS SELECT title, secret FROM private.document WHERE id %% 2 = 0;
                CREATE VIEW api.history AS SELECT d.tenant, title, number FROM private.document d JOIN private.revision USING (tenant, id);
                CREATE VIEW api.pair AS SELECT title, number FROM private.document JOIN private.revision USING (id);
                CREATE VIEW api.total AS SELECT count(*) FROM private.document;
                GRANT SELECT (title), UPDATE (title) ON api.title TO document_reader;
                GRANT SELECT ON api.history, api.pair, api.total TO document_reader""".formatted(Cluster.PASSWORD));
        reader = db.newSession(db.login(Frontend.PROXY).as("document_reader", Cluster.PASSWORD));
    }

    @Test
    void readsAndWritesHaveTheOwnersPrivileges() {
        reader.assertSameAsPostgres("""
                SELECT * FROM api.document WHERE tenant = 2;
                SELECT count(*), max(d.title) FROM api.document d JOIN api.history h USING (tenant) JOIN api.title t ON t.title = h.title;
                SELECT id FROM api.document ORDER BY id LIMIT 2 FOR UPDATE;
                -- fails
                SELECT secret FROM api.title;
                -- fails
                SELECT count(*) FROM private.document;
                INSERT INTO api.document (tenant, title) VALUES (1, 'a'), (2, 'b') RETURNING *;
                -- fails
                INSERT INTO api.document VALUES (7, 100, 'hidden');
                UPDATE api.document d SET title = d.title || number FROM api.history h WHERE h.number = d.id + 1 RETURNING d.*;
                UPDATE api.title SET title = 'even' WHERE title LIKE 't1%';
                DELETE FROM api.document WHERE id > 20;
                -- fails
                DELETE FROM api.title""");
        db.run("SELECT * FROM private.document");
    }

    @Test
    void upsertChecksTheColumnPrivilegesOfEachViewOwner() {
        db.run("""
                CREATE TABLE api.price (sku int PRIMARY KEY, label text, cost int);
                SELECT create_distributed_table('api.price', 'sku');
                INSERT INTO api.price VALUES (1, 'a', 10);
                CREATE VIEW api.offer AS SELECT * FROM api.price;
                GRANT SELECT (sku, label), INSERT, UPDATE (label) ON api.offer TO document_reader;
                GRANT CREATE ON SCHEMA api TO document_reader""");
        reader.assertSameAsPostgres("""
                INSERT INTO api.offer VALUES (1, 'b', 2) ON CONFLICT (sku) DO UPDATE SET label = excluded.label;
                -- fails
                INSERT INTO api.offer VALUES (1, 'c', 2) ON CONFLICT (sku) DO UPDATE SET label = excluded.cost;
                -- fails
                INSERT INTO api.offer VALUES (1, 'c', 2) ON CONFLICT (sku) DO UPDATE SET label = offer.cost;
                -- fails
                INSERT INTO api.offer VALUES (1, 'c', 2) ON CONFLICT (sku) DO UPDATE SET cost = 3""");
        db.run("GRANT SELECT (sku, label), INSERT (sku, label), UPDATE (sku, label) ON api.price TO document_reader");
        reader.assertSameAsPostgres("""
                CREATE VIEW api.own_price AS SELECT * FROM api.price;
                -- fails
                INSERT INTO api.own_price (sku, label) VALUES (1, 'd') ON CONFLICT (sku) DO UPDATE SET label = excluded.label;
                CREATE VIEW api.own_offer AS SELECT * FROM api.offer;
                -- fails
                INSERT INTO api.own_offer (sku, label) VALUES (1, 'e') ON CONFLICT (sku) DO UPDATE SET label = excluded.label""");
        db.run("SELECT * FROM api.price");
    }

    @Test
    void aViewThatCombinesShardsIsRefusedAndHasNoCopyThatShowsMore() {
        assertThat(reader.assertRefused("SELECT * FROM api.pair")).contains("owner");
        assertThat(reader.assertRefused("SELECT * FROM api.total")).contains("owner");
        assertThat(listCopies("total")).isEmpty();
    }

    @Test
    void aViewThatGroupsByTheDistributionColumnHasCopies() {
        db.run("""
                CREATE VIEW api.tenant_total AS SELECT tenant, count(*), max(number) FROM private.revision GROUP BY tenant HAVING max(number) > 18;
                CREATE VIEW api.tenant_parity AS SELECT DISTINCT tenant, number % 2 AS parity FROM private.revision;
                CREATE VIEW api.parity_total AS SELECT number % 2 AS parity, max(tenant) FROM private.revision GROUP BY 1;
                CREATE VIEW api.tenant_rollup AS SELECT tenant, count(*) FROM private.revision GROUP BY ROLLUP (tenant);
                GRANT SELECT ON api.tenant_total, api.tenant_parity, api.parity_total, api.tenant_rollup TO document_reader""");

        reader.assertSameAsPostgres("""
                SELECT * FROM api.tenant_total WHERE tenant = 3;
                SELECT sum(count), count(*) FROM api.tenant_total JOIN api.tenant_parity USING (tenant)""");
        assertThat(listCopies("parity_total")).isEmpty();
        assertThat(listCopies("tenant_rollup")).isEmpty();
    }

    @Test
    void aSessionThatMayTakeTheOwnersRoleReadsViewsThatCombineShards() {
        db.run("""
                CREATE VIEW api.own_total AS SELECT count(*), current_user AS reader FROM private.document;
                CREATE VIEW api.ungranted_total AS SELECT count(*) FROM private.document;
                GRANT SELECT ON api.own_total TO document_reader""");
        DifferentialSession session = db.newSuperuserSession();

        session.assertSameAsPostgres("""
                SET ROLE document_reader;
                SELECT * FROM api.total;
                BEGIN READ ONLY;
                SELECT upper(title), number, count FROM api.pair, api.total WHERE number < 5;
                SELECT current_user, current_setting('search_path');
                COMMIT;
                -- fails
                SELECT secret FROM api.total, private.document;
                -- fails
                SELECT * FROM api.total, api.ungranted_total;
                -- refused
                SELECT * FROM api.own_total;
                -- refused
                SELECT count, has_table_privilege('api.title', 'DELETE') FROM api.total""");
    }

    @Test
    void codeOfTheReaderNeverRunsUnderTheOwnersRole() {
        db.run("CREATE SCHEMA scratch; GRANT ALL ON SCHEMA scratch TO PUBLIC");

        assertThat(db.newSuperuserSession().differences("""
                SET ROLE document_reader;
                -- may-refuse
                SELECT count, current_user, user FROM api.total;
                CREATE DOMAIN scratch.checked AS int8 CHECK (current_user = 'document_reader');
                -- may-refuse
                SELECT count::scratch.checked FROM api.total;
                DROP DOMAIN scratch.checked;
                CREATE OPERATOR scratch.### (FUNCTION = has_schema_privilege, LEFTARG = text, RIGHTARG = text);
                -- may-refuse
                SELECT count, 'private' OPERATOR(scratch.###) 'USAGE' FROM api.total;
                DROP OPERATOR scratch.### (text, text);
                CREATE FUNCTION scratch.check_role() RETURNS int LANGUAGE plpgsql IMMUTABLE
                    AS 'BEGIN RETURN 1 / (current_user = ''document_reader'')::int; END';
                CREATE TABLE scratch.analyzed (id int);
                CREATE STATISTICS scratch.shifted ON (id + scratch.check_role()) FROM scratch.analyzed;
                GRANT SELECT ON scratch.analyzed TO PUBLIC;
                -- may-refuse
                SELECT count FROM api.total LEFT JOIN scratch.analyzed ON id = count;
                DROP FUNCTION scratch.check_role CASCADE;
                SELECT count FROM api.total;
                BEGIN;
                SAVEPOINT before_error;
                -- fails
                SELECT 1 / (count - count) FROM api.total;
                ROLLBACK TO before_error;
                SELECT current_user;
                COMMIT;
                DO $$ BEGIN
                    BEGIN PERFORM 1 / (count - count) FROM api.total; EXCEPTION WHEN division_by_zero THEN NULL; END;
                    ASSERT current_user = 'document_reader';
                END $$""")).isEmpty();
    }

    @Test
    void upsertCannotReachARowThatTheViewHides() {
        db.run("""
                CREATE TABLE private.account (id int PRIMARY KEY, pin int, is_visible bool);
                SELECT create_distributed_table('private.account', 'id');
                INSERT INTO private.account VALUES (1, 111, false), (2, 222, true), (3, 333, false);
                CREATE VIEW private.plain AS SELECT * FROM private.account WHERE is_visible;
                CREATE VIEW private.barrier WITH (security_barrier) AS SELECT * FROM private.plain WHERE pin > 0""");

        // The outcome through a plain view depends on the minor version, as PostgreSQL's does.
        assertThat(
                        db.session()
                                .compareOutcomes(
                                        "INSERT INTO private.plain VALUES (3, 0, true) ON CONFLICT (id) DO UPDATE SET pin = 0 RETURNING *"))
                .isEmpty();
        assertThatThrownBy(
                        () -> Jdbc.execute(
                                db.session().shoal(),
                                "INSERT INTO private.barrier VALUES (1, 0, true) ON CONFLICT (id) DO UPDATE SET pin = 0 RETURNING *"))
                .hasMessageContaining("conflicting row is not visible through view \"plain\"");
        db.run("SELECT * FROM private.account");
    }

    @Test
    void copiesFollowChangesToTheView() {
        db.run("""
                CREATE VIEW api.numbers AS SELECT number FROM private.revision WHERE number < 9;
                GRANT SELECT ON api.numbers TO document_reader""");
        reader.assertSameAsPostgres("SELECT * FROM api.numbers");
        db.run("""
                CREATE OR REPLACE VIEW api.numbers AS SELECT number, id FROM private.revision WHERE number < 4;
                ALTER VIEW api.numbers RENAME TO few;
                SELECT alter_distributed_table('private.revision', shard_count => 3, cascade_to_colocated => true)""");
        reader.assertSameAsPostgres("SELECT * FROM api.few");
        assertThat(listCopies("few")).isNotEmpty();

        db.run("REVOKE SELECT ON api.few FROM document_reader");
        reader.assertFailsAsPostgres("SELECT * FROM api.few");
        assertThat(listCopies("few")).isEmpty();

        db.run("GRANT SELECT ON api.few TO document_reader; DROP VIEW api.few");
        assertThat(listCopies("few")).isEmpty();
    }

    private static List<String> listCopies(String viewName) {
        return db.queryColumnOn(
                db.cluster().worker(1), "SELECT schemaname FROM pg_views WHERE viewname = '" + viewName + "'");
    }
}

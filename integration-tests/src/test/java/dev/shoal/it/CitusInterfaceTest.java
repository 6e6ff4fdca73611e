package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The functions and views that Citus's tutorials and client libraries use. */
class CitusInterfaceTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession session = db.session();

    @BeforeAll
    static void createTables() {
        db.session()
                .execute(
                        "SET citus.shard_count = 4",
                        "CREATE TABLE orders (note text, tenant int)",
                        "CREATE TABLE items (tenant bigint)",
                        "CREATE TABLE logs (source text)",
                        "CREATE TABLE countries (code text)",
                        "SELECT create_distributed_table('orders', 'tenant'), create_distributed_table('items', 'tenant'),"
                                + " create_distributed_table_concurrently('logs', 'source'), create_reference_table('countries')",
                        "INSERT INTO orders SELECT 'n', g FROM generate_series(1, 100) g");
    }

    @Test
    void metadataDescribesTheDistribution() {
        assertThat(session.queryRows("""
                        SELECT logicalrelid::text, partmethod, coalesce(column_to_column_name(logicalrelid, partkey), '-'), shardcount
                        FROM pg_dist_partition JOIN pg_dist_colocation USING (colocationid)
                        WHERE logicalrelid::text IN ('orders', 'countries') ORDER BY 1"""))
                .containsExactly(List.of("countries", "n", "-", "1"), List.of("orders", "h", "tenant", "4"));
        assertThat(session.queryValue("SELECT citus_version()")).startsWith("Shoal");
        assertThat(session.queryRows("SELECT * FROM master_get_active_worker_nodes()"))
                .hasSize(2)
                .isEqualTo(session.queryRows("SELECT * FROM citus_get_active_worker_nodes()"));
    }

    @Test
    void theExtensionIsFoundOnceItIsCreated() {
        String query = "SELECT extversion FROM pg_extension WHERE extname = 'citus'";
        assertThat(session.queryColumn(query)).isEmpty();
        session.assertFails("42704", "DROP EXTENSION citus");

        session.execute(
                "CREATE EXTENSION citus",
                "CREATE EXTENSION IF NOT EXISTS citus WITH SCHEMA pg_catalog",
                "COMMENT ON EXTENSION citus IS 'x'",
                "ALTER EXTENSION citus UPDATE");

        assertThat(session.queryColumn(query)).containsExactly("15.0-1");
        session.assertFails("42710", "CREATE EXTENSION citus");
        session.execute("DROP EXTENSION citus");
        assertThat(session.queryColumn(query)).isEmpty();
    }

    @Test
    void aDistributedSchemaLiesOnOneWorkerAndMovesWhole() {
        session.execute(
                "SET citus.enable_schema_based_sharding = true",
                "CREATE SCHEMA tenant_a",
                "CREATE SCHEMA tenant_b",
                "RESET citus.enable_schema_based_sharding",
                "CREATE SCHEMA plain",
                "CREATE TABLE tenant_a.t (id int)",
                "CREATE TABLE tenant_a.u (name text)",
                "CREATE TABLE tenant_b.t (id int)",
                "INSERT INTO tenant_a.u VALUES ('kept')");
        String countWorkers = "SELECT count(DISTINCT nodeport) FROM citus_shards WHERE table_name::text LIKE ";
        assertThat(session.queryColumn("SELECT schema_name::text FROM citus_schemas"))
                .containsExactly("tenant_a", "tenant_b");
        assertThat(session.queryValue(countWorkers + "'tenant_a.%'")).isEqualTo("1");

        session.execute("SELECT citus_schema_move('tenant_a', 1), citus_schema_move('tenant_b', 1)");
        assertThat(session.queryValue(countWorkers + "'tenant%'")).isEqualTo("1");
        session.execute("SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')");

        assertThat(session.queryValue(countWorkers + "'tenant%'")).isEqualTo("2");
        assertThat(session.queryValue("SELECT name FROM tenant_a.u")).isEqualTo("kept");
        session.assertRefused("SELECT isolate_tenant_to_new_shard('tenant_b.t', 1)");
        session.assertRefused("SELECT undistribute_table('tenant_b.t')");

        session.execute("ALTER TABLE tenant_a.u SET SCHEMA tenant_b");
        assertThat(session.queryValue(countWorkers + "'tenant_b.%'")).isEqualTo("1");
        session.execute("ALTER TABLE tenant_b.u SET SCHEMA public");
        assertThat(session.queryValue(countWorkers + "'u'")).isEqualTo("0");
        assertThat(session.queryValue("SELECT name FROM u")).isEqualTo("kept");
        session.execute("ALTER TABLE tenant_b.t ADD PRIMARY KEY (id)");
        session.execute("CREATE TABLE outsider (id int REFERENCES tenant_b.t)");
        session.assertRefused("SELECT create_distributed_table('outsider', 'id', colocate_with => 'tenant_b.t')");
        session.execute("SELECT create_distributed_table('outsider', 'id')");
        assertThat(session.queryValue(countWorkers + "'outsider'")).isNotIn("0", "1");
    }

    @Test
    void aRestorePointFirstRecordsTheTimelinesOfARestoredCluster() {
        List<Server> servers = Stream.concat(Stream.of(db.cluster().coordinator()), db.cluster().workers().stream())
                .toList();
        String markAsRestored =
                "UPDATE shoal.restore_marker SET timeline = '00000000', restore_point = md5('point')::uuid RETURNING 1";
        servers.forEach(server -> db.queryColumnOn(server, markAsRestored));

        session.execute("SELECT citus_create_restore_point('next')");

        assertThat(servers)
                .flatMap(server ->
                        db.queryColumnOn(server, "SELECT timeline = shoal.get_timeline() FROM shoal.restore_marker"))
                .containsOnly("t");
    }

    @Test
    void commandsRunOnEachShardAndNode() {
        assertThat(session.queryRows("SELECT count(DISTINCT shardid), sum(result::int)"
                        + " FROM run_command_on_shards('orders', 'SELECT count(*) FROM %s')"))
                .containsExactly(List.of("4", "100"));
        assertThat(session.queryColumn("SELECT result FROM run_command_on_colocated_placements("
                        + "'orders', 'items', 'SELECT count(*) FROM %s JOIN %s USING (tenant)')"))
                .containsExactly("0", "0", "0", "0");
        assertThat(session.queryColumn(
                        "SELECT success FROM run_command_on_placements('countries', 'SELECT 1 / count(*) FROM %s')"))
                .containsExactly("f", "f");
        assertThat(session.queryColumn("SELECT result FROM run_command_on_all_nodes($$SELECT '\"a,{b}\\'$$)"))
                .containsExactly("\"a,{b}\\", "\"a,{b}\\", "\"a,{b}\\");
        session.assertFails("22023", "SELECT run_command_on_colocated_placements('orders', 'logs', 'SELECT 1')");
    }

    @ParameterizedTest
    @CsvSource({
        "date,        1 year,   2024-06-01,       2025-01-02,       p2024 p2025",
        "date,        3 months, 2024-02-10,       2024-07-01,       p2024q1 p2024q2",
        "timestamp,   1 month,  2024-11-15,       2025-01-15,       p2024_11 p2024_12 p2025_01",
        "timestamptz, 1 week,   2024-12-31,       2025-01-07,       p2025w01 p2025w02",
        "timestamptz, 1 day,    2024-03-30 12:00, 2024-04-01 12:00, p2024_03_30 p2024_03_31 p2024_04_01",
        "timestamp,   1 hour,   2024-03-31 01:30, 2024-03-31 04:00, p2024_03_31_0100 p2024_03_31_0200 p2024_03_31_0300"
    })
    void timePartitionsFollowTheCalendar(String type, String interval, String start, String end, String suffixes) {
        session.execute("BEGIN; SET LOCAL TimeZone = 'Europe/Berlin'; CREATE TABLE e (at " + type
                + ") PARTITION BY RANGE (at)");
        try {
            String create = "SELECT create_time_partitions('e', '%s', '%s', '%s')".formatted(interval, end, start);
            assertThat(session.queryValue(create)).isEqualTo("t");
            assertThat(session.queryValue(create)).isEqualTo("f");
            assertThat(session.queryValue(
                            "SELECT string_agg(substr(partition::text, 3), ' ' ORDER BY from_value) FROM time_partitions"
                                    + " WHERE parent_table = 'e'::regclass"))
                    .isEqualTo(suffixes);
            assertThat(session.queryValue("SHOW TimeZone")).isEqualTo("Europe/Berlin");
        } finally {
            session.execute("ROLLBACK");
        }
    }

    @Test
    void timePartitionsOfADistributedTableAreCreatedAndDropped() {
        session.execute(
                "CREATE TABLE events (id int, at timestamptz) PARTITION BY RANGE (at)",
                "SELECT create_distributed_table('events', 'id')",
                "SELECT create_time_partitions(table_name := 'events', partition_interval := '1 month',"
                        + " start_from := '2024-01-01', end_at := '2024-04-01')",
                "INSERT INTO events SELECT g, '2024-01-01'::date + g FROM generate_series(0, 90) g",
                "CALL drop_old_time_partitions('events', '2024-03-15')");

        assertThat(session.queryValue("SELECT count(*) FROM events")).isEqualTo("31");
        session.assertFails("42P17", "SELECT create_time_partitions('events', '1 week', '2024-05-01', '2024-03-01')");
        session.assertFails("22023", "SELECT create_time_partitions('events', '0 days', '2024-05-01', '2024-03-01')");
        session.assertFails("54000", "SELECT create_time_partitions('events', '1 second', '2025-05-01', '2024-04-01')");
        session.assertFails("42809", "SELECT create_time_partitions('orders', '1 day', now() + '1 day')");
        session.assertRefused("CALL alter_old_partitions_set_access_method('events', '2025-01-01', 'columnar')");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "citus_disable_node('a', 1)",
                "master_add_inactive_node('a', 1)",
                "alter_columnar_table_set('orders')"
            })
    void unsupportedFunctionsNameTheAlternative(String call) {
        assertThat(session.assertRefused("SELECT " + call)).contains("is not supported");
    }
}

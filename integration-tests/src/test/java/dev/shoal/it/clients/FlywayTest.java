package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.router.jdbc.ShoalDataSource;
import java.util.List;
import java.util.Map;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.postgresql.ds.PGSimpleDataSource;

class FlywayTest {
    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void migratesRollsBackAndCleans(Frontend frontend) {
        try (TestDatabase db = TestDatabase.create()) {
            PGSimpleDataSource source = frontend.isDriver() ? new ShoalDataSource() : new PGSimpleDataSource();
            source.setUrl(db.login(frontend).url());
            source.setUser(Cluster.OWNER);
            source.setPassword(Cluster.PASSWORD);
            // As on one PostgreSQL, CREATE INDEX CONCURRENTLY would wait for the transaction that holds Flyway's lock.
            FluentConfiguration flyway = Flyway.configure()
                    .configuration(Map.of("flyway.postgresql.transactional.lock", "false"))
                    .dataSource(source)
                    .locations("classpath:clients/migrations")
                    .cleanDisabled(false);
            DifferentialSession session = db.session();

            assertThat(flyway.target("3").load().migrate().migrationsExecuted).isEqualTo(3);
            assertThat(session.queryRows("SELECT * FROM visits_by_site ORDER BY 1"))
                    .containsExactly(List.of("a.example", "50"), List.of("b.example", "50"));

            assertThatThrownBy(flyway.target("4").load()::migrate)
                    .isInstanceOf(FlywayException.class)
                    .hasMessageContaining("23514");
            session.assertFails("42703", "SELECT referrer FROM visits");
            assertThat(flyway.load().info().current().getVersion()).hasToString("3");

            flyway.load().clean();
            assertThat(session.queryValue("SELECT count(*) FROM citus_shards")).isEqualTo("0");
            assertThat(flyway.target("1").load().migrate().migrationsExecuted).isOne();
        }
    }
}

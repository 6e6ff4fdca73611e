package dev.shoal.router.session.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.shoal.sql.ShoalException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShoalSettingsTest {
    @Test
    void aSettingHasOneCanonicalValueUnderBothNames() {
        assertThat(ShoalSettings.expand("citus.max_intermediate_result_size", "2MB"))
                .isEqualTo(Map.of(
                        "citus.max_intermediate_result_size", "2048", "shoal.max_intermediate_result_size", "2048"));
    }

    @Test
    void aTimeoutOfTheRouterIsDisabledOnTheServers() {
        assertThat(ShoalSettings.expand("transaction_timeout", "5s"))
                .isEqualTo(Map.of("transaction_timeout", "0", "shoal.transaction_timeout", "5s"));
    }

    @ParameterizedTest
    @CsvSource({
        "citus.shard_replication_factor, 1",
        "citus.enable_ddl_propagation, TRUE",
        "citus.multi_shard_modify_mode, sequential",
        "citus.max_adaptive_executor_pool_size, 4",
        "citus.enable_prepared_statement_caching, on",
        "app.anything, 1"
    })
    void aSettingThatChangesNoResultIsAccepted(String name, String value) {
        assertThat(ShoalSettings.expand(name, value)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "citus.shard_replication_factor, 2, 0A000",
        "citus.enable_ddl_propagation, 0, 0A000",
        "citus.use_secondary_nodes, always, 0A000",
        "citus.unknown, 1, 0A000",
        "citus.shard_count, 0, 22023"
    })
    void anyOtherSettingIsRejectedByName(String name, String value, String sqlState) {
        assertThatExceptionOfType(ShoalException.class)
                .isThrownBy(() -> ShoalSettings.expand(name, value))
                .withMessageContaining(name)
                .extracting(error -> error.sqlState().code())
                .isEqualTo(sqlState);
    }
}

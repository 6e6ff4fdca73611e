package dev.shoal.router.monitoring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.sql.lexer.StatementSplitter;
import org.junit.jupiter.api.Test;

class SlowStatementLogTest {
    private static String masked(String sql) {
        return StatementNormalizer.maskConstants(StatementSplitter.single(sql, true));
    }

    @Test
    void constantsAndCommentsAreLeftOut() {
        assertThat(masked("ALTER ROLE r /* secret */ PASSWORD E'sec\\'ret' -- secret"))
                .isEqualTo("ALTER ROLE r PASSWORD ?");
        assertThat(masked("DO $$ BEGIN CREATE ROLE r PASSWORD 'secret'; END $$"))
                .isEqualTo("DO ?");
        assertThat(masked("SELECT \"a\nb\",\n  f(1.5, x'ff', $1)")).isEqualTo("SELECT \"a b\", f(?, ?, $1)");
    }

    @Test
    void aLongStatementIsCut() {
        assertThat(masked("SELECT 1" + ", 1".repeat(100_000)))
                .hasSizeLessThan(2100)
                .endsWith(" ...");
    }
}

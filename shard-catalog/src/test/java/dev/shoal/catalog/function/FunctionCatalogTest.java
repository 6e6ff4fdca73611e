package dev.shoal.catalog.function;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.catalog.function.FunctionProperties.Volatility;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FunctionCatalogTest {
    private static final FunctionCatalog CATALOG = new FunctionCatalog(
            List.of(
                    defineFunction("set_actor", "BEGIN PERFORM set_config('Audit.Actor', 'x', true); END"),
                    defineFunction("log_in", "SELECT set_actor()"),
                    defineFunction("native_setter", null)),
            List.of("country"),
            List.of(),
            List.of());

    private static FunctionDefinition defineFunction(String name, String source) {
        return new FunctionDefinition(
                name,
                Volatility.VOLATILE,
                false,
                false,
                false,
                false,
                source == null,
                source == null ? List.of() : List.of(source));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', quoteCharacter = '`', textBlock = """
            SELECT extract(day FROM d), name FROM country # []
            SELECT 1 FROM unnest(a, b) u, orders # [COORDINATOR]
            SELECT 1 FROM unnest(a) u, country ORDER BY x, y # []
            WITH c AS (SELECT 1) SELECT * FROM c /* DROP TABLE t; */ # []
            IF TG_OP = 'TRUNCATE' THEN RETURN now(); END IF # [CLOCK]
            SELECT E'it\\'s', 1 FROM orders # [COORDINATOR]
            DECLARE v orders.id%TYPE; BEGIN END # [COORDINATOR]
            DECLARE now int; commit int; BEGIN SELECT t.insert, t.execute INTO now, commit FROM country t; END # []
            BEGIN IF f(tg_relid) THEN COMMIT; END IF; END # [COORDINATOR, TRANSACTION_CONTROL]
            BEGIN ATOMIC SELECT 1 FROM country FOR SHARE; END # [COORDINATOR]
            UPDATE public.country SET name = 'x' # [COORDINATOR, REFERENCE_WRITE]
            EXECUTE 'CREATE ROLE ' || r # [DYNAMIC_SQL, SCHEMA_CHANGE, ROLE_CHANGE]
            CREATE TEMP TABLE t (a int) ON COMMIT DROP # [COORDINATOR, SESSION_CHANGE]
            BEGIN CREATE TABLE t AS SELECT 1; END # [COORDINATOR, SCHEMA_CHANGE]
            SELECT log_in() # [SESSION_CHANGE]
            SELECT native_setter() # [COORDINATOR, SESSION_CHANGE, PROCESS_STATE]
            PERFORM set_config('vars.' || name, v, false) # [SESSION_CHANGE, COMPUTED_SETTING_WRITE]
            EXECUTE format('SET vars.%I = 1', n) # [DYNAMIC_SQL, SESSION_CHANGE, COMPUTED_SETTING_WRITE]
            EXECUTE 'UPDATE t ' || 'SET ' || assignments # [DYNAMIC_SQL]
            SELECT current_setting('app.tenant'::text), current_setting('TimeZone') # []
            SELECT current_setting(name) # [COMPUTED_SETTING_READ]
            SELECT current_setting('port') # [SERVER_SETTING_READ]
            it's Python: plpy.execute("x") # [DYNAMIC_SQL]
            """)
    void findsSideEffects(String code, String expected) {
        assertThat(CATALOG.findSideEffects(code)).hasToString(expected);
    }

    @Test
    void findsCustomSettingNames() {
        assertThat(CATALOG.getCustomSettings()).containsExactly("audit.actor");
        assertThat(FunctionCatalog.findCustomSettings("BEGIN SET LOCAL a.b = 1; EXECUTE 'SET c.d TO 2'; END"))
                .containsExactlyInAnyOrder("a.b", "c.d");
    }
}

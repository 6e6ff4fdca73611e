package dev.shoal.catalog.schemasync;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TransactionTimeRewriterTest {
    private static String function(String body) {
        return "CREATE OR REPLACE FUNCTION public.f()\n RETURNS trigger\n LANGUAGE plpgsql\nAS $function$BEGIN " + body
                + "\n; END$function$\n";
    }

    @Test
    void rewritesCodeBesideAnyKindOfStringAndKeepsColumnNames() {
        assertThat(TransactionTimeRewriter.rewrite(
                        function("a := $q$now()$q$ || E'\\'' || now(); OPEN c FOR SELECT current_date")))
                .isEqualTo(function("a := $q$now()$q$ || E'\\'' || shoal.now();"
                        + " OPEN c FOR SELECT CAST(shoal.now() AS pg_catalog.date) AS \"current_date\""));
    }

    @Test
    void replacesEverySpellingOfTheTransactionTime() {
        assertThat(TransactionTimeRewriter.rewrite(
                        function("a := NOW( ); b := pg_catalog.now() - CURRENT_TIMESTAMP(2); c := current_date")))
                .isEqualTo(
                        function("a := shoal.now(); b := shoal.now() - CAST(shoal.now() AS pg_catalog.timestamptz(2));"
                                + " c := CAST(shoal.now() AS pg_catalog.date)"));
    }

    @Test
    void replacesCallsInStandardBodies() {
        for (String body : List.of(
                "RETURN (%s - x)", "BEGIN ATOMIC\n SELECT %1$s AS now;\n RETURN %1$s;\nEND", "BEGIN ATOMIC\nEND")) {
            String definition = "CREATE OR REPLACE FUNCTION public.f(x interval)\n RETURNS timestamptz\n LANGUAGE sql\n"
                    + body + "\n";
            assertThat(TransactionTimeRewriter.rewrite(definition.formatted("now()")))
                    .isEqualTo(definition.formatted("shoal.now()"));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "a := 'it''s now()' || \"now()\" || $1 -- now()",
                "a := app.now() + snow() + now + NEW.current_date + current_dates",
                "SELECT 1 AS current_date",
                "a := $q$now()$q$",
                "a := E'\\'now()'"
            })
    void leavesTextAndOtherNamesAlone(String body) {
        assertThat(TransactionTimeRewriter.rewrite(function(body))).isEqualTo(function(body));
    }
}

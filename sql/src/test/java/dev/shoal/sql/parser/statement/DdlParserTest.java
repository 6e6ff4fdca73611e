package dev.shoal.sql.parser.statement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.sql.lexer.StatementSplitter;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DdlParserTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ALTER TABLE ONLY s.t ALTER a TYPE int USING f(a, 1), ALTER COLUMN b SET DATA TYPE text | AlterTable[[s, t], [AlterColumnType[a, f(a, 1)], AlterColumnType[b, null]]]
            ALTER TABLE t ADD c int, ALTER c DROP DEFAULT | AlterTable[[t], [AddColumn[null], AlterColumnDefault[c]]]
            DROP INDEX CONCURRENTLY IF EXISTS s.i | DropIndexConcurrently[[s, i]]
            ALTER ROLE password PASSWORD 'it''s' | SetPassword[RoleReference[password, false], it's]
            ALTER USER current_user PASSWORD NULL | SetPassword[RoleReference[current_user, true], null]
            CREATE USER MAPPING FOR u SERVER s OPTIONS (password 'p') | Generic[OTHER]
            GRANT r TO u | Generic[ROLE]
            GRANT SELECT ON t TO u | Generic[OTHER]
            ALTER DATABASE d SET TABLESPACE s | Generic[SERVER]
            LOCK t * IN SHARE MODE NOWAIT | Lock[[TableReference[[t], false, ]], IN SHARE MODE NOWAIT]
            VACUUM FULL ANALYZE t (a) | Maintenance[false, VACUUM FULL ANALYZE, Tables[[TableReference[[t], false, (a)]], null]]
            CLUSTER i ON t | Maintenance[false, CLUSTER, Tables[[TableReference[[t], false, ]], i]]
            REINDEX (VERBOSE) DATABASE | Maintenance[false, REINDEX (VERBOSE) DATABASE, Database[]]
            REFRESH MATERIALIZED VIEW v WITH NO DATA | RefreshMaterializedView[[v], false, false]
            ALTER TABLE | Generic[OTHER]
            """)
    void parsesWhatTheRouterNeeds(String sql, String expected) {
        String actual = DdlParser.parse(StatementSplitter.single(sql, true)).toString();

        assertThat(actual.replaceAll("\\w+=", "")).isEqualTo(expected);
    }
}

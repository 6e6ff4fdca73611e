package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs every file of {@code src/test/resources/cases} through both frontends and both protocols, on Shoal and on one PostgreSQL.
 *
 * <p>Files named {@code postgis*} get PostGIS, and those named {@code distinct*} run with and without hll. The system
 * properties {@code cases} and {@code frontends} are regular expressions that choose the runs.
 */
class CaseFilesTest {
    private static final Path CASES = Path.of("src/test/resources/cases");

    static List<Arguments> runs() throws IOException {
        List<Arguments> runs = new ArrayList<>();
        try (Stream<Path> files = Files.list(CASES)) {
            for (Path file : files.sorted().toList()) {
                String name = file.getFileName().toString().replaceFirst("\\.sql$", "");
                for (Frontend frontend : Frontend.values()) {
                    if (name.matches(System.getProperty("cases", ".*"))
                            && frontend.name().matches(System.getProperty("frontends", "PROXY|DRIVER_SIMPLE"))) {
                        extensionSets(name).forEach(extensions -> runs.add(Arguments.of(name, frontend, extensions)));
                    }
                }
            }
        }
        return runs;
    }

    private static List<List<String>> extensionSets(String name) {
        if (name.startsWith("distinct")) {
            return List.of(List.of("citext"), List.of("citext", "hll"));
        }
        if (name.equals("settings")) {
            return List.of(List.of("pg_trgm"));
        }
        return List.of(List.of(name.startsWith("postgis") ? "postgis" : "citext"));
    }

    @ParameterizedTest(name = "{0} through {1} with {2}")
    @MethodSource("runs")
    void answersAsPostgres(String name, Frontend frontend, List<String> extensions) throws IOException {
        try (TestDatabase db = TestDatabase.create()) {
            extensions.forEach(db::createExtension);
            DifferentialSession session = db.session(frontend);
            // All frontends share the code that propagates DDL.
            if (frontend == Frontend.PROXY) {
                db.withSchemaVerification(session);
            }
            session.assertSameAsPostgres(
                    "CREATE SCHEMA %1$s; SET search_path TO %1$s, public".formatted("case_" + name));

            List<String> differences = session.differences(Files.readString(CASES.resolve(name + ".sql")));

            assertThat(differences)
                    .withFailMessage("%s.sql through %s:%n%s", name, frontend, String.join("\n", differences))
                    .isEmpty();
        }
    }
}

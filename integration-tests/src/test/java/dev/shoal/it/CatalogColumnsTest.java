package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Fails on a version of PostgreSQL whose catalogs have a column that nobody has decided how to propagate. */
class CatalogColumnsTest {
    private static final Path CLASSIFICATION = Path.of("src/test/resources/schema/catalog-columns.txt");

    private static final String COLUMNS = """
            SELECT relname || '.' || attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
            WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' AND attnum > 0""";

    @Test
    void everyCatalogColumnIsClassified() throws IOException {
        Set<String> classified = new HashSet<>();
        for (String line : Files.readAllLines(CLASSIFICATION)) {
            List<String> words = List.of(line.split(" ", -1));
            if (!line.startsWith("#")) {
                assertThat(words.get(1)).isIn("propagated", "derived", "server", "coordinator", "refused");
                words.stream().skip(2).forEach(column -> classified.add(words.getFirst() + "." + column));
            }
        }

        try (TestDatabase db = TestDatabase.create()) {
            assertThat(db.queryColumnOn(db.cluster().coordinator(), COLUMNS))
                    .hasSizeGreaterThan(500)
                    .allMatch(column ->
                            classified.contains(column) || classified.contains(column.replaceFirst("\\..*", ".*")));
        }
    }
}

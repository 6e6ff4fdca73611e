package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs the {@code sql} blocks of each page, in order, in an empty database. A statement must succeed, unless
 * {@code -- fails} or {@code -- refused} stands above it. A block that needs other servers is fenced as {@code pgsql},
 * and is not run.
 */
class ManualTest {
    private static final Pattern BLOCK = Pattern.compile("(?ms)^```sql\n(.*?)^```");
    private static final Pattern EXTENSION = Pattern.compile("CREATE EXTENSION (?:IF NOT EXISTS )?(\\w+)");

    static List<Path> pages() throws IOException {
        List<Path> pages = new ArrayList<>();
        try (Stream<Path> top = Files.list(Path.of(".."));
                Stream<Path> docs = Files.list(Path.of("../docs"))) {
            for (Path page : Stream.concat(top, docs).sorted().toList()) {
                if (page.toString().endsWith(".md") && !examples(page).isEmpty()) {
                    pages.add(page);
                }
            }
        }
        return pages;
    }

    @ParameterizedTest
    @MethodSource("pages")
    void examplesRun(Path page) throws IOException {
        String script = examples(page);
        try (TestDatabase db = TestDatabase.create()) {
            EXTENSION.matcher(script).results().forEach(match -> db.cluster().requireExtension(match.group(1)));
            assertThat(db.newSuperuserSession().findUnexpectedOutcomes(script)).isEmpty();
        }
    }

    private static String examples(Path page) throws IOException {
        return BLOCK.matcher(Files.readString(page))
                .results()
                .map(block -> block.group(1))
                .collect(Collectors.joining());
    }
}

package dev.shoal.router.planner;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.router.planner.fixture.Plans;
import dev.shoal.router.planner.fixture.RecordedMetadata;
import java.util.Arrays;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Pins what is pushed down. Each paragraph of a file is a statement and its plan. A run with {@code -Dplans.record} rewrites the
 * files: see {@link RecordedMetadata}.
 */
class GoldenPlansTest {
    @ParameterizedTest
    @ValueSource(strings = {"pushdown.txt", "aggregates.txt", "exchanges.txt", "writes.txt"})
    void plansAreAsRecorded(String fileName) {
        String recorded = RecordedMetadata.readResource(fileName);
        String actual = Arrays.stream(recorded.strip().split("\n\n"))
                .map(paragraph -> paragraph.lines().findFirst().orElseThrow())
                .map(sql -> sql + "\n" + Plans.explain(sql) + "\n")
                .collect(joining("\n"));
        if (RecordedMetadata.isRecording()) {
            RecordedMetadata.writeResource(fileName, actual);
        } else {
            assertThat(actual).isEqualTo(recorded);
        }
    }
}

package dev.shoal.router.admin.restore;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.catalog.Node;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RestoreAssessmentTest {
    /** Each node is its generation, then T for a new timeline, R for a recovery target, and a or b for a restore point. */
    @ParameterizedTest
    @CsvSource({
        "5 5 5,          false",
        "6 6 5,          false",
        "5 5 -,          false",
        "7 7 5,          true",
        "5 7 7,          true",
        "5 5T 5T,        false",
        "5T 5T 5T,       true",
        "5 5TR 5,        true",
        "5 5R 5,         false",
        "5TRa 7TRa 5TRa, false",
        "5TRa 5TRa 5TRb, true",
        "5TRa 5TRa 5TR,  true",
        "5a 5a 5,        false"
    })
    void nodesAtDifferentPointsAreAFault(String nodes, boolean isFault) {
        assertThat(parse(nodes).findFault(() -> parse(nodes)).isPresent()).isEqualTo(isFault);
    }

    @Test
    void aReadingThatAnotherRoutersUpdatesHaveTornIsNoFault() {
        assertThat(parse("5 7 7").findFault(() -> parse("7 9 9"))).isEmpty();
    }

    private static RestoreAssessment parse(String text) {
        List<String> nodes = List.of(text.split(" "));
        return new RestoreAssessment(
                IntStream.range(0, nodes.size())
                        .mapToObj(id -> parseMarker(id, nodes.get(id)))
                        .toList(),
                true);
    }

    private static RestoreMarker parseMarker(int nodeId, String text) {
        return new RestoreMarker(
                new Node(nodeId, "host", 5432 + nodeId),
                text.contains("T"),
                text.contains("R"),
                text.equals("-") ? null : Long.valueOf(text.substring(0, 1)),
                text.matches(".*[ab]") ? text.substring(text.length() - 1) : null,
                false,
                true);
    }
}

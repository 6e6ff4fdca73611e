package dev.shoal.router.routine.runtime;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class TextFormatTest {
    private static final List<String> FRAGMENTS =
            List.of("a", " ", "\"", "\\", ",", "(", ")", "{", "}", "NULL", "\n", "é");

    @Test
    void rowsAndArraysSurviveFormattingAndParsing() {
        Random random = new Random(1);
        for (int i = 0; i < 2_000; i++) {
            List<@Nullable String> values = new ArrayList<>();
            for (int count = random.nextInt(1, 5); count > 0; count--) {
                StringBuilder value = new StringBuilder();
                random.ints(random.nextInt(4), 0, FRAGMENTS.size())
                        .forEach(index -> value.append(FRAGMENTS.get(index)));
                values.add(random.nextInt(5) == 0 ? null : value.toString());
            }
            assertEquals(values, TextFormat.parseRow(TextFormat.formatRow(values)));
            assertEquals(values, TextFormat.parseArray(TextFormat.formatArray(values), ',', 0));
        }
    }

    @Test
    void parsesElementsAndSlicesOfArrayWithBounds() {
        String array = "[0:1][1:2]={{1,\"}\"},{NULL,4}}";

        assertEquals(2, TextFormat.countDimensions(array));
        assertEquals(Arrays.asList("1", "}", null, "4"), TextFormat.parseArray(array, ',', 0));
        assertEquals(List.of("{1,\"}\"}", "{NULL,4}"), TextFormat.parseArray(array, ',', 1));
        assertEquals(List.of(), TextFormat.parseArray("{}", ',', 0));
    }
}

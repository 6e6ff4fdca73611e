package dev.shoal.router.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArrayElementsTest {
    @Test
    void splitsText() {
        assertThat(splitText("{}")).isEmpty();
        assertThat(splitText("{1,-2,nULL,é}")).containsExactly("1", "-2", "é");
        assertThat(splitText("{\"a, {b}\",\"\",\"NULL\"}")).containsExactly("a, {b}", "", "NULL");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "{",
                " {1}",
                "{1, 2}",
                "{1 }",
                "{{1},{2}}",
                "[0:0]={1}",
                "{\"a\\\"\"}",
                "{a\\b}",
                "{\"a}",
                "{a\"b\"}",
                "{\"a\"b}",
                "{,}"
            })
    void leavesOtherTextToTheServer(String text) {
        assertThat(ArrayElements.split(ParameterValue.text(0, text, UTF_8))).isNull();
    }

    @Test
    void splitsBinaryAndRejectsATruncatedValue() {
        ByteBuffer buffer = ByteBuffer.allocate(30);
        List.of(1, 1, 25, 2, 1, -1, 2).forEach(buffer::putInt);
        byte[] bytes = buffer.put("ab".getBytes(UTF_8)).array();

        assertThat(toStrings(ArrayElements.split(ParameterValue.of(0, true, bytes))))
                .containsExactly("ab");
        assertThat(ArrayElements.split(ParameterValue.of(0, true, Arrays.copyOf(bytes, 29))))
                .isNull();
    }

    private static List<String> splitText(String text) {
        return toStrings(ArrayElements.split(ParameterValue.text(0, text, UTF_8)));
    }

    private static List<String> toStrings(List<ParameterValue> elements) {
        return elements.stream()
                .map(element -> new String(element.bytes(), element.offset(), element.length(), UTF_8))
                .toList();
    }
}

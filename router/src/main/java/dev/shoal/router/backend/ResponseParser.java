package dev.shoal.router.backend;

import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.StatementDescription;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Decodes the bodies of server messages. */
final class ResponseParser {
    private ResponseParser() {}

    /** ErrorResponse and NoticeResponse: (int8 code, string value) pairs, then a zero byte. */
    static Map<Character, String> parseFields(MessageReader reader, Charset charset) {
        Map<Character, String> fields = new LinkedHashMap<>();
        for (char code = reader.int8(); code != 0; code = reader.int8()) {
            fields.put(code, reader.string(charset));
        }
        return fields;
    }

    /** ParameterDescription: an int16 count, then an int32 type OID for each parameter. */
    static List<Integer> parseParameterTypes(MessageReader reader) {
        List<Integer> types = new ArrayList<>();
        for (int remaining = reader.uint16(); remaining > 0; remaining--) {
            types.add(reader.int32());
        }
        return List.copyOf(types);
    }

    /** RowDescription: an int16 count, then name, table, column number, type, length, modifier and format of each. */
    static List<StatementDescription.Field> parseColumns(MessageReader reader, Charset charset) {
        List<StatementDescription.Field> columns = new ArrayList<>();
        for (int remaining = reader.uint16(); remaining > 0; remaining--) {
            columns.add(new StatementDescription.Field(
                    reader.string(charset),
                    reader.int32(),
                    (short) reader.uint16(),
                    reader.int32(),
                    (short) reader.uint16(),
                    reader.int32()));
            reader.skip(2);
        }
        return List.copyOf(columns);
    }
}

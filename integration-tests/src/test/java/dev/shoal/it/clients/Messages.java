package dev.shoal.it.clients;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Frontend messages, written by hand and independent of the product's own encoder. */
public final class Messages {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private int readyForQueryCount;

    /** A message with any body. A field is a Character (one byte), Short, Integer, String (with its zero) or byte[]. */
    public Messages add(char type, Object... fields) {
        bytes.write(type);
        readyForQueryCount += type == 'Q' || type == 'S' || type == 'F' ? 1 : 0;
        return packet(fields);
    }

    /** A length and fields, as the first packet of a connection has. */
    public Messages packet(Object... fields) {
        byte[] body = encode(fields);
        return raw(body.length + 4, body);
    }

    /** Fields without any framing. */
    public Messages raw(Object... fields) {
        bytes.writeBytes(encode(fields));
        return this;
    }

    public Messages query(String sql) {
        return add('Q', sql);
    }

    public Messages parse(String name, String sql, Integer... types) {
        return add('P', name, sql, (short) types.length, encode((Object[]) types));
    }

    /** A String is sent as text, a byte[] as binary. */
    public Messages bind(String portal, String statement, List<?> values, int... resultFormats) {
        List<Object> fields = new ArrayList<>(List.of(portal, statement, (short) values.size()));
        values.forEach(value -> fields.add((short) (value instanceof byte[] ? 1 : 0)));
        fields.add((short) values.size());
        for (Object value : values) {
            byte[] data =
                    value instanceof byte[] binary ? binary : value.toString().getBytes(UTF_8);
            fields.addAll(List.of(data.length, data));
        }
        fields.add((short) resultFormats.length);
        IntStream.of(resultFormats).forEach(format -> fields.add((short) format));
        return add('B', fields.toArray());
    }

    public Messages execute(String portal, int rowLimit) {
        return add('E', portal, rowLimit);
    }

    /** Parse, Bind, Describe and Execute of an unnamed statement. */
    public Messages run(String sql, List<?> values, int... resultFormats) {
        return parse("", sql)
                .bind("", "", values, resultFormats)
                .add('D', 'P', "")
                .execute("", 0);
    }

    public Messages run(String sql) {
        return run(sql, List.of());
    }

    public Messages sync() {
        return add('S');
    }

    public byte[] bytes() {
        return bytes.toByteArray();
    }

    /** How many ReadyForQuery messages a server responds with. */
    int getReadyForQueryCount() {
        return readyForQueryCount;
    }

    public static byte[] encode(Object... fields) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (Object field : fields) {
            out.writeBytes(
                    switch (field) {
                        case Character letter -> new byte[] {(byte) letter.charValue()};
                        case Short number ->
                            ByteBuffer.allocate(2).putShort(number).array();
                        case Integer number ->
                            ByteBuffer.allocate(4).putInt(number).array();
                        case String text -> (text + '\0').getBytes(UTF_8);
                        default -> (byte[]) field;
                    });
        }
        return out.toByteArray();
    }
}

package dev.shoal.router.executor.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.catalog.SqlConnection.ByteSink;
import dev.shoal.router.executor.CoordinatorConnection;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.Encodings;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.BitSet;

/**
 * Turns rows in the client's encoding into lines in the encoding that COPY TO was asked for. Where the two differ, or a
 * character's second byte may look like a backslash, the lines are spelled in UTF-8 in between.
 */
final class Transcoder {
    private final CopyStatement copy;
    private final Charset client;
    private final Charset requested;

    Transcoder(CopyStatement copy, StatementContext statement, CoordinatorConnection coordinator) {
        this.copy = copy;
        this.client = statement.getCharset();
        this.requested = copy.value("encoding")
                .map(name -> coordinator
                        .join(AccessMode.READ)
                        .queryRow("SELECT pg_catalog.pg_encoding_to_char(pg_catalog.pg_char_to_encoding($1))", name)
                        .text(0))
                .filter(name -> !name.equals("SQL_ASCII"))
                .map(Encodings::charset)
                .orElse(client);
    }

    RowSink encoder(BitSet alwaysQuoted, ByteSink out) {
        if (requested.equals(client)
                && (client.equals(UTF_8) || client.newEncoder().maxBytesPerChar() == 1)) {
            return new LineEncoder(CopyFormat.of(copy, client), alwaysQuoted, out);
        }
        RowSink lines = new LineEncoder(CopyFormat.of(copy, UTF_8), alwaysQuoted, (bytes, offset, length) -> {
            ByteBuffer line = encode(new String(bytes, offset, length, UTF_8));
            out.write(line.array(), line.arrayOffset(), line.limit());
        });
        return client.equals(UTF_8) ? lines : (bytes, offset, length) -> toUtf8(bytes, offset, length, lines);
    }

    private void toUtf8(byte[] bytes, int offset, int length, RowSink sink) {
        ByteBuffer row = ByteBuffer.allocate(3 * length).put(bytes, offset, Short.BYTES);
        for (int field = offset + Short.BYTES; field < offset + length; field = Tuples.nextField(bytes, field)) {
            int size = Bytes.int32(bytes, field);
            if (size < 0) {
                row.putInt(size);
            } else {
                byte[] value = new String(bytes, field + Integer.BYTES, size, client).getBytes(UTF_8);
                row.putInt(value.length).put(value);
            }
        }
        sink.row(row.array(), 0, row.position());
    }

    private ByteBuffer encode(String line) {
        try {
            return requested.newEncoder().encode(CharBuffer.wrap(line));
        } catch (CharacterCodingException e) {
            throw ShoalException.of(
                    SqlState.UNTRANSLATABLE_CHARACTER,
                    "a character has no equivalent in encoding \"" + requested + "\"");
        }
    }
}

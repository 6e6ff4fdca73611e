package dev.shoal.catalog;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A result row in text format. Columns count from 0. */
public record Row(List<@Nullable String> values) {
    public @Nullable String nullable(int column) {
        return values.get(column);
    }

    public String text(int column) {
        return Objects.requireNonNull(values.get(column), "unexpected NULL");
    }

    public long int8(int column) {
        return Long.parseLong(text(column));
    }

    /** An integer, or an OID as the 32 bits that the protocol carries. */
    public int int4(int column) {
        return (int) int8(column);
    }

    /** False for NULL. */
    public boolean bool(int column) {
        return "t".equals(values.get(column));
    }
}

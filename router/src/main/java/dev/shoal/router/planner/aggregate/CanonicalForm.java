package dev.shoal.router.planner.aggregate;

import dev.shoal.hll.Packing;
import dev.shoal.router.planner.aggregate.ValuePart.Bits;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.metadata.ValueType;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Takes a value apart into canonical scalars.
 *
 * <p>Neither stored bytes nor PostgreSQL's own hash functions will do. Equal values are stored differently (1.0 and 1.00,
 * -0 and 0, padding, 1 day and 24 hours). The hashes, made for tables that go on to compare, fold an int8 or a timestamp
 * to 32 bits and ignore the sign of a numeric, inside arrays, ranges, rows and jsonb too.
 */
final class CanonicalForm {
    /** Elements for which an array's text is canonical under any settings. */
    private static final Set<String> PLAIN_ELEMENTS =
            Set.of("int2send", "int4send", "int8send", "boolsend", "uuid_send");

    private static final Set<String> TEXT_ELEMENTS = Set.of("textsend", "varcharsend");

    private final Metadata types;

    CanonicalForm(Metadata types) {
        this.types = types;
    }

    /**
     * The parts of a value, or none if its type has no canonical form. A NULL is told by the first part alone being NULL.
     *
     * @param value SQL that needs no parentheses around it, and may be evaluated many times
     */
    Optional<List<ValuePart>> parts(String value, ValueType type) {
        return switch (type) {
            case ValueType.Known known -> scalar(value, known.send()).map(List::of);
            case ValueType.Enumeration enumeration -> Optional.of(List.of(ValuePart.text(value + "::text")));
            case ValueType.ArrayOf array -> array(value, array.element()).map(List::of);
            case ValueType.RangeOf range -> range(value, range.bound());
            case ValueType.MultirangeOf multirange ->
                multirange(value, multirange.range()).map(List::of);
            case ValueType.Composite composite -> composite(value, composite.fields());
            case ValueType.Hashable hashable ->
                Optional.of(List.of(ValuePart.bitsOnly(
                        unlessNull(value, "hash_array_extended(ARRAY[" + value + "], 0)"), Bits.INT8)));
            case ValueType.Opaque opaque -> Optional.empty();
        };
    }

    private Optional<ValuePart> scalar(String value, String send) {
        String sent = send + "(" + value + ")";
        return Optional.ofNullable(
                switch (send) {
                    case "int4send" -> ValuePart.int4(value);
                    case "int2send", "boolsend", "charsend" -> ValuePart.int4(value + "::int4");
                    case "int8send" -> ValuePart.int8(value);
                    case "oidsend" -> ValuePart.int8(value + "::int8");
                    case "date_send" -> date(value);
                    case "float4send", "float8send" -> floating(value + "::float8");
                    case "numeric_send" -> number(value);
                    case "interval_send" -> interval(value);
                    // The cast to text drops the padding of a char(n).
                    case "textsend", "varcharsend", "bpcharsend", "namesend" -> text(value + "::text");
                    case "citextsend" -> ValuePart.text("lower(" + value + "::text COLLATE \"default\")");
                    case "uuid_send" ->
                        new ValuePart("uuid_hash_extended(" + value + ", 0)", Bits.HASH, sent, Packing.SIXTEEN_BYTES);
                    case "timestamp_send", "timestamptz_send", "time_send", "cash_send", "pg_lsn_send", "xid8send" ->
                        ValuePart.bytes(sent, Packing.EIGHT_BYTES);
                    case "byteasend",
                            "timetz_send",
                            "inet_send",
                            "cidr_send",
                            "macaddr_send",
                            "macaddr8_send",
                            "bit_send",
                            "varbit_send",
                            "tidsend" -> ValuePart.bytes(sent, Packing.LENGTH_PREFIXED);
                    case "jsonb_send" -> jsonb(value);
                    default -> null;
                });
    }

    private ValuePart text(String value) {
        return types.isTextBytewise()
                ? ValuePart.text(value)
                : ValuePart.bitsOnly(ValuePart.hashText(value), Bits.HASH);
    }

    private static ValuePart number(String value) {
        return ValuePart.text("trim_scale(" + value + ")::text");
    }

    private static ValuePart date(String value) {
        return ValuePart.int4(
                ("CASE WHEN isfinite(%1$s) THEN %1$s - date '2000-01-01' WHEN %1$s = 'infinity' THEN 2147483647"
                                + " WHEN %1$s = '-infinity' THEN -2147483648 END")
                        .formatted(value));
    }

    /** Adding 0 turns -0 into 0, and there are many bit patterns of NaN. */
    private static ValuePart floating(String value) {
        return new ValuePart(
                "hashfloat8extended(" + value + ", 0)",
                Bits.INT8,
                "float8send(CASE WHEN %1$s = 'NaN' THEN 'NaN' ELSE %1$s + 0 END)".formatted(value),
                Packing.EIGHT_BYTES);
    }

    /** Equality takes a year for 360 days, and the epoch for 365.25: 453,600 seconds more. */
    private static ValuePart interval(String value) {
        return number(
                "extract(epoch FROM %1$s) - CASE WHEN isfinite(%1$s) THEN extract(year FROM %1$s) * 453600 ELSE 0 END"
                        .formatted(value));
    }

    /** The text without zeros and points is blind to a number's scale, and sees the signs and nesting that the hash misses. */
    private static ValuePart jsonb(String value) {
        String text = ValuePart.hashText("translate(" + value + "::text, '0.', '')");
        return ValuePart.bitsOnly("(jsonb_hash_extended(" + value + ", 0) # " + text + ")", Bits.INT8);
    }

    private Optional<ValuePart> array(String value, ValueType element) {
        if (element instanceof ValueType.Enumeration
                || (element instanceof ValueType.Known(String send)
                        && (PLAIN_ELEMENTS.contains(send)
                                || (TEXT_ELEMENTS.contains(send) && types.isTextBytewise())))) {
            return Optional.of(ValuePart.text(value + "::text"));
        }
        String elements = "SELECT unnest(%1$s) AS e, generate_series(1, cardinality(%1$s)) AS i".formatted(value);
        String bounds = ValuePart.hashText("coalesce(array_dims(" + value + "), '')");
        return parts("e", element)
                .map(parts ->
                        xorOf("hashint4extended(i, " + HashExpressions.ofRow(parts) + ")", elements) + " # " + bounds)
                .map(bits -> ValuePart.bitsOnly(unlessNull(value, bits), Bits.INT8));
    }

    /** The ranges of a multirange are disjoint, so their order adds nothing. */
    private Optional<ValuePart> multirange(String value, ValueType range) {
        return parts("e", range)
                .map(parts -> xorOf(HashExpressions.ofRow(parts), "SELECT unnest(" + value + ") AS e"))
                .map(bits -> ValuePart.bitsOnly(unlessNull(value, bits), Bits.INT8));
    }

    private Optional<List<ValuePart>> range(String value, ValueType bound) {
        ValuePart flags = ValuePart.int4(
                "(isempty(%1$s)::int4 * 4 + lower_inc(%1$s)::int4 * 2 + upper_inc(%1$s)::int4)".formatted(value));
        return concat(List.of(
                Optional.of(List.of(flags)),
                parts("lower(" + value + ")", bound),
                parts("upper(" + value + ")", bound)));
    }

    /** A NULL composite differs from a composite of NULLs, though IS NULL holds for both. */
    private Optional<List<ValuePart>> composite(String value, List<ValueType.Field> fields) {
        List<Optional<List<ValuePart>>> all = new ArrayList<>();
        all.add(Optional.of(List.of(ValuePart.int4("nullif(num_nonnulls(" + value + "), 0)"))));
        for (ValueType.Field field : fields) {
            all.add(parts("(" + value + ")." + Quote.identifier(field.name()), field.type()));
        }
        return concat(all);
    }

    /** The parts of several values in a row, if each of them has parts. */
    static Optional<List<ValuePart>> concat(List<Optional<List<ValuePart>>> values) {
        return values.contains(Optional.<List<ValuePart>>empty())
                ? Optional.empty()
                : Optional.of(values.stream()
                        .flatMap(parts -> parts.orElseThrow().stream())
                        .toList());
    }

    private static String xorOf(String hash, String elements) {
        return "(SELECT coalesce(bit_xor(" + hash + "), 0) FROM (" + elements + ") u)";
    }

    private static String unlessNull(String value, String bits) {
        return "CASE WHEN " + value + " IS NOT NULL THEN " + bits + " END";
    }
}

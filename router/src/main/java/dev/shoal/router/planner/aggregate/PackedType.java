package dev.shoal.router.planner.aggregate;

import dev.shoal.catalog.Column;
import dev.shoal.hll.Packing;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * How the values of a type travel to the router for sorting, and back: as a carrier type whose binary format is a signed integer
 * or a float8 in the same order.
 *
 * @param encoding a format that turns SQL for a value into SQL for its bytes
 * @param decoding a template for {@link Scalars#format} that turns a carrier into a value
 */
public record PackedType(String carrier, int carrierOid, String encoding, String decoding) {
    static final PackedType INT8 = createPlain("int8", Oid.INT8, "int8send");
    static final PackedType FLOAT8 = createPlain("float8", Oid.FLOAT8, "float8send");

    /** The digits of these fit in an int8. */
    private static final Pattern FIXED_POINT =
            Pattern.compile("(?:pg_catalog\\.)?\"?numeric\"?\\((?:\\d|1[0-8]),(\\d\\d?)\\)");

    public static Optional<PackedType> find(Column type) {
        return Optional.ofNullable(
                switch (type.baseTypeOid()) {
                    case Oid.INT2 -> new PackedType("int4", Oid.INT4, "int4send(%s)", "{0}::int2");
                    case Oid.INT4 -> createPlain("int4", Oid.INT4, "int4send");
                    case Oid.INT8 -> INT8;
                    case Oid.DATE -> createPlain("date", Oid.DATE, "date_send");
                    case Oid.TIME -> createPlain("time", Oid.TIME, "time_send");
                    case Oid.TIMESTAMP -> createPlain("timestamp", Oid.TIMESTAMP, "timestamp_send");
                    case Oid.TIMESTAMPTZ -> createPlain("timestamptz", Oid.TIMESTAMPTZ, "timestamptz_send");
                    case Oid.MONEY -> createPlain("money", Oid.MONEY, "cash_send");
                    case Oid.FLOAT4 -> new PackedType("float8", Oid.FLOAT8, "float8send(%s)", "{0}::float4");
                    case Oid.FLOAT8 -> FLOAT8;
                    case Oid.NUMERIC -> findFixedPoint(type);
                    default -> null;
                });
    }

    /** A continuous percentile converts any number to float8. The mode of floats would have to count 0 and -0 together. */
    public static Optional<PackedType> find(OrderedSetCall call) {
        return find(call.type())
                .or(() -> Optional.of(FLOAT8)
                        .filter(type -> call.isContinuous() && call.type().baseTypeOid() == Oid.NUMERIC))
                .filter(type -> !(call.isMode() && type.isFloat()));
    }

    private static PackedType createPlain(String carrier, int oid, String sendFunction) {
        return new PackedType(carrier, oid, sendFunction + "(%s)", "{0}");
    }

    private static @Nullable PackedType findFixedPoint(Column type) {
        Matcher modifier = FIXED_POINT.matcher(type.type());
        if (!modifier.matches()) {
            return null;
        }
        String scale = modifier.group(1);
        return new PackedType(
                "int8",
                Oid.INT8,
                "int8send(CASE WHEN %1$s = 'NaN' THEN " + Long.MAX_VALUE + " ELSE (%1$s * 1e" + scale + ")::int8 END)",
                "CASE WHEN {0} = " + Long.MAX_VALUE + " THEN 'NaN' ELSE {0} * 1e-" + scale + " END");
    }

    public boolean isFloat() {
        return carrierOid == Oid.FLOAT8;
    }

    Packing getPacking() {
        return carrierOid == Oid.INT4 || carrierOid == Oid.DATE ? Packing.FOUR_BYTES : Packing.EIGHT_BYTES;
    }

    /** Returns SQL for bytes that no value precedes. */
    String getFirstBytes(boolean isDescending) {
        if (isFloat()) {
            return isDescending ? "float8send('NaN')" : "float8send('-Infinity')";
        }
        return getPacking() == Packing.FOUR_BYTES
                ? "int4send('" + (isDescending ? Integer.MAX_VALUE : Integer.MIN_VALUE) + "')"
                : "int8send('" + (isDescending ? Long.MAX_VALUE : Long.MIN_VALUE) + "')";
    }
}

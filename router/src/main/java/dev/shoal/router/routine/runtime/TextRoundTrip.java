package dev.shoal.router.routine.runtime;

import dev.shoal.router.backend.Settings;
import dev.shoal.sql.ShoalException;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;

/** Refuses the settings under which a value would not survive being held as text and read again. */
final class TextRoundTrip {
    private static final Set<Integer> FLOAT_TYPES = Set.of(700, 701);
    private static final int TIMESTAMPTZ_OID = 1184;

    /** Outside the ISO style a time zone is written as an abbreviation. Those of these zones are read back as themselves. */
    private static final Pattern UNAMBIGUOUS_ZONES = Pattern.compile(
            "(?i)(Etc/)?(UTC|GMT)|PST8PDT|EST5EDT|America/(Los_Angeles|Denver|Chicago|New_York)|Europe/(London|Paris|Berlin)");

    private TextRoundTrip() {}

    static void check(DataType type, Settings settings, TypeCatalog types) {
        String digits = Objects.requireNonNullElse(settings.get("extra_float_digits"), "1");
        if ((digits.equals("0") || digits.startsWith("-")) && contains(type, FLOAT_TYPES, types)) {
            throw ShoalException.refuse(
                    "a routine that runs in the router would round floating-point values under extra_float_digits = "
                            + digits,
                    "Set extra_float_digits to 1 or more.");
        }
        String style = Objects.requireNonNullElse(settings.get("datestyle"), "ISO");
        String zone = Objects.requireNonNullElse(settings.get("timezone"), "UTC");
        if (!style.regionMatches(true, 0, "ISO", 0, 3)
                && !UNAMBIGUOUS_ZONES.matcher(zone).matches()
                && contains(type, Set.of(TIMESTAMPTZ_OID), types)) {
            throw ShoalException.refuse(
                    "a routine that runs in the router could misread timestamps of time zone " + zone
                            + " under DateStyle " + style,
                    "Set DateStyle to ISO.");
        }
    }

    private static boolean contains(DataType type, Set<Integer> oids, TypeCatalog types) {
        return oids.contains(type.baseOid())
                || oids.contains(type.rangeSubtypeOid())
                || (type.isArray() && contains(types.getType(type.elementOid()), oids, types))
                || type.getFields().stream().anyMatch(field -> contains(field.type(), oids, types));
    }
}

package dev.shoal.catalog.hash;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Hashes dates and timestamps in the ISO spellings, which mean the same under every DateStyle and TimeZone. */
final class TimeHash {
    private static final long POSTGRES_EPOCH_DAY = LocalDate.of(2000, 1, 1).toEpochDay();
    private static final long[] MICROSECONDS_PER_UNIT = {1_000_000, 100_000, 10_000, 1_000, 100, 10, 1};
    private static final Pattern ISO = Pattern.compile("(\\d{4}-\\d\\d-\\d\\d)"
            + "(?:[ T](\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,6})?)?)(Z|[+-]\\d\\d(?::\\d\\d)?)?)?");

    private TimeHash() {}

    static long ofDate(String text) {
        Matcher iso = ISO.matcher(text);
        try {
            return iso.matches() ? JenkinsHash.ofLong(days(iso)) : KeyHash.UNKNOWN;
        } catch (DateTimeException e) {
            return KeyHash.UNKNOWN;
        }
    }

    static long ofTimestamp(String text, boolean zoned, int precision) {
        Matcher iso = ISO.matcher(text);
        if (!iso.matches() || (zoned && iso.group(3) == null)) {
            return KeyHash.UNKNOWN;
        }
        try {
            long time = iso.group(2) == null ? 0 : LocalTime.parse(iso.group(2)).toNanoOfDay() / 1_000;
            long offset = zoned ? ZoneOffset.of(iso.group(3)).getTotalSeconds() : 0;
            return ofMicroseconds((days(iso) * 86_400 - offset) * 1_000_000 + time, precision);
        } catch (DateTimeException e) {
            return KeyHash.UNKNOWN;
        }
    }

    static long ofMicroseconds(long microseconds, int precision) {
        boolean rounded = precision >= 0 && microseconds % MICROSECONDS_PER_UNIT[precision] != 0;
        return rounded ? KeyHash.UNKNOWN : JenkinsHash.ofLong(microseconds);
    }

    private static long days(Matcher iso) {
        return LocalDate.parse(iso.group(1)).toEpochDay() - POSTGRES_EPOCH_DAY;
    }
}

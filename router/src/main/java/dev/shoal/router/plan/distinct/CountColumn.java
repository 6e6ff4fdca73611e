package dev.shoal.router.plan.distinct;

import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * How a group's count, which the router computes, reaches the merge query: in the last of the group's partial rows, its
 * leader. Under grouping sets a row can lead a group in each set, so it carries its number and a count for each, and the
 * greatest number finds a group's leader among those of its subgroups.
 */
public final class CountColumn {
    /** The length of the row number that starts a value under grouping sets. */
    public static final int NUMBER_DIGITS = 16;

    private CountColumn() {}

    public static String type(boolean groupingSets) {
        return groupingSets ? "pg_catalog.text" : "pg_catalog.int8";
    }

    /** SQL for the int4 that tells the grouping sets apart. */
    public static String set(List<String> sets) {
        return sets.isEmpty() ? "0" : "GROUPING(" + String.join(", ", sets) + ")";
    }

    /** The column's value under grouping sets. */
    public static String ofLeader(long rowNumber, Map<Integer, Long> countBySet) {
        return countBySet.entrySet().stream()
                .map(count -> "\"" + count.getKey() + "\":" + count.getValue())
                .collect(Collectors.joining(",", HexFormat.of().toHexDigits(rowNumber) + "{", "}"));
    }
}

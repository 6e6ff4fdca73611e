package dev.shoal.router.plan;

import dev.shoal.catalog.DistributedTable;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** SQL with slots for what depends on where and when it runs. */
public record SqlTemplate(List<Part> parts) {
    public static final SqlTemplate EMPTY = new SqlTemplate(List.of());

    public sealed interface Part {
        /** What stands in this place when the coordinator is only to analyze the statement. */
        String sql();
    }

    public record Text(String sql) implements Part {}

    /** A shard on a worker, and the shell on the coordinator. */
    public record Table(DistributedTable table) implements Part {
        @Override
        public String sql() {
            return table.name().sql();
        }
    }

    /** Some or all of an intermediate's columns. */
    public record Rows(Intermediate intermediate, List<Intermediate.Field> columns) implements Part {
        @Override
        public String sql() {
            return "(" + select(column -> "NULL::" + column.travelType()) + ")";
        }

        /** A select list that gives the columns their names, types and collations, from values as they travel. */
        public String select(Function<Intermediate.Field, String> value) {
            return columns.stream()
                    .map(field -> field.decode(value.apply(field)) + " AS "
                            + field.column().sql())
                    .collect(Collectors.joining(", ", "SELECT ", ""));
        }
    }

    public record Parameter(int number) implements Part {
        @Override
        public String sql() {
            return "$" + number;
        }
    }

    /** A reading of the transaction's or the statement's start time, as a value of {@code type}. */
    public record Clock(String sql, boolean ofStatement, String type) implements Part {}

    /** A literal such as {@code 'today'}, which the server turns into a date when it prepares the statement. */
    public record RelativeDay(String sql) implements Part {}

    /** The text, with {@code slots} giving that of every part. */
    public String render(Function<Part, String> slots) {
        StringBuilder sql = new StringBuilder();
        for (Part part : parts) {
            sql.append(slots.apply(part));
        }
        return sql.toString();
    }

    /** Whether it would go stale as a prepared statement. */
    public boolean namesRelativeDay() {
        return has(RelativeDay.class);
    }

    public boolean readsClock() {
        return has(Clock.class);
    }

    private boolean has(Class<? extends Part> kind) {
        for (Part part : parts) {
            if (kind.isInstance(part)) {
                return true;
            }
        }
        return false;
    }

    public boolean hasIntermediates() {
        for (Part part : parts) {
            if (part instanceof Rows) {
                return true;
            }
        }
        return false;
    }

    public Stream<DistributedTable> getTables() {
        return parts.stream().filter(Table.class::isInstance).map(part -> ((Table) part).table());
    }

    public Stream<Intermediate> intermediates() {
        return parts.stream().filter(Rows.class::isInstance).map(part -> ((Rows) part).intermediate());
    }
}

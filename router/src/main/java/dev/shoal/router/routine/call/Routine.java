package dev.shoal.router.routine.call;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.routine.runtime.RoutineContext;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * A function or a procedure, as {@code pg_proc} has it now.
 *
 * @param signature the name and argument types, as in an error context
 * @param settings its SET clauses
 * @param executable whether the current role has the EXECUTE privilege
 */
public record Routine(
        long oid,
        String schema,
        String name,
        String signature,
        boolean procedure,
        String language,
        String source,
        boolean isVolatile,
        boolean strict,
        boolean securityDefiner,
        String owner,
        boolean returnsSet,
        int resultType,
        List<Parameter> parameters,
        Map<String, String> settings,
        boolean executable) {
    public static final String SEARCH_PATH = "search_path";

    private static final String FIND = """
            SELECT r.*, r.routine::pg_catalog.regprocedure
            FROM shoal.find_routines($1, coalesce($2, pg_catalog.current_schemas(true))) r""";

    /**
     * @param name empty if it has none
     * @param mode as in {@code pg_proc.proargmodes}
     * @param defaultSql empty if it has no default
     */
    public record Parameter(String name, char mode, int type, String defaultSql) {
        public boolean isInput() {
            return mode == 'i' || mode == 'b' || mode == 'v';
        }

        public boolean isOutput() {
            return mode == 'o' || mode == 'b' || mode == 't';
        }
    }

    private record NameKey(List<String> names) {}

    /** Returns the routines that a name may mean, in the order of the search path. */
    public static List<Routine> findCandidates(List<String> names, RoutineContext context) {
        return context.getMetadata(new NameKey(names), () -> {
            List<String> schemas = names.size() == 1 ? null : List.of(names.get(names.size() - 2));
            return context.getCoordinator().query(FIND, names.getLast(), schemas).stream()
                    .map(row -> fromRow(names.getLast(), row))
                    .toList();
        });
    }

    private static Routine fromRow(String name, Row row) {
        List<String> names = TextArray.parse(row.text(11));
        List<String> modes = TextArray.parse(row.text(12));
        List<String> types = TextArray.parse(row.text(13));
        List<String> defaults = TextArray.parse(row.text(14));
        List<Parameter> parameters = IntStream.range(0, types.size())
                .mapToObj(i -> new Parameter(
                        names.isEmpty() ? "" : names.get(i),
                        modes.isEmpty() ? 'i' : modes.get(i).charAt(0),
                        Integer.parseUnsignedInt(types.get(i)),
                        defaults.isEmpty() ? "" : defaults.get(i)))
                .toList();
        Map<String, String> settings = new LinkedHashMap<>();
        for (String setting : TextArray.parse(row.text(15))) {
            int separator = setting.indexOf('=');
            settings.put(setting.substring(0, separator), setting.substring(separator + 1));
        }
        return new Routine(
                row.int8(0),
                row.text(1),
                name,
                row.text(17),
                row.bool(2),
                row.text(3),
                row.text(4),
                row.bool(5),
                row.bool(6),
                row.bool(7),
                row.text(8),
                row.bool(9),
                row.int4(10),
                parameters,
                settings,
                row.bool(16));
    }

    /** Returns the indexes of the parameters that satisfy {@code filter}. */
    public List<Integer> findParameters(Predicate<Parameter> filter) {
        return IntStream.range(0, parameters.size())
                .filter(i -> filter.test(parameters.get(i)))
                .boxed()
                .toList();
    }
}

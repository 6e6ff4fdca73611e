package dev.shoal.router.planner.operator;

import dev.shoal.sql.ast.query.Query;
import java.util.List;

/** Defines CTEs for the {@link CteScan}s in {@code body} and in the other definitions. */
public record With(boolean recursive, List<Cte> ctes, Operator body) implements Operator {
    /** Identifies a CTE. Equal only to itself. */
    public static final class CteId {
        private final String name;

        public CteId(String name) {
            this.name = name;
        }

        public String getName() {
            return name;
        }
    }

    /**
     * @param columnNames the names of the definition's columns, which {@code searchAndCycle} refers to
     * @param searchAndCycle the SEARCH and CYCLE clauses as SQL, or empty
     */
    public record Cte(
            CteId id,
            Operator definition,
            Query.Cte.Materialization materialization,
            List<String> columnNames,
            String searchAndCycle) {
        public Cte withDefinition(Operator newDefinition) {
            return new Cte(id, newDefinition, materialization, columnNames, searchAndCycle);
        }
    }

    /** Returns {@code body} itself if there are no CTEs. */
    public static Operator create(boolean recursive, List<Cte> ctes, Operator body) {
        return ctes.isEmpty() ? body : new With(recursive, ctes, body);
    }

    @Override
    public List<ColumnId> outputs() {
        return body.outputs();
    }

    @Override
    public List<Operator> inputs() {
        return Operators.concat(ctes.stream().map(Cte::definition).toList(), List.of(body));
    }

    @Override
    public Operator map(Mapper mapper) {
        List<Cte> mapped = ctes.stream()
                .map(cte -> cte.withDefinition(mapper.mapInput(cte.definition)))
                .toList();
        return new With(recursive, mapped, mapper.mapInput(body));
    }
}

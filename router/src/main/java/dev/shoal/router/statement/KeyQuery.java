package dev.shoal.router.statement;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A query of one table that consists of independent fragments: the meaning and the validity of each depends on the table
 * alone. {@link KeyQueryParser} has the grammar.
 *
 * @param tableName the name as written, which {@code tableSpan} covers
 * @param clauses the conjuncts of WHERE, the items of ORDER BY, and LIMIT and OFFSET if they have a parameter
 * @param literalIndexes the token indexes of the literals in WHERE
 * @param functionNames as in {@link StatementSummary}
 */
public record KeyQuery(
        List<String> tableName,
        Span tableSpan,
        List<Target> targets,
        List<Clause> clauses,
        List<Integer> literalIndexes,
        List<String> columnNames,
        Set<String> functionNames) {

    /**
     * @param shape the fragment's text without the table's alias
     * @param outputName null for {@code *}
     */
    record Target(String shape, @Nullable String outputName) {}

    /** @param shape the fragment's text without the table's alias and the values */
    record Clause(String shape, List<Integer> parameterNumbers) {}

    boolean hasParameters() {
        return clauses.stream().anyMatch(clause -> !clause.parameterNumbers.isEmpty());
    }

    public StatementSummary summarize() {
        return new StatementSummary(Set.of(tableName.getLast()), functionNames, false, false, false, false, List.of());
    }
}

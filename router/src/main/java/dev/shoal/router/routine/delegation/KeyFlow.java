package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds the values that an expression of a routine can have, if they all come unchanged from its parameters. */
final class KeyFlow {
    private final Function<SqlFragment, Optional<Expression>> parser;
    private final List<DataType> variableTypes;
    private final int parameterCount;
    private final @Nullable String triggerKey;

    /** For each variable, what is assigned to it. An empty element is an assignment of something unknown. */
    private final Map<Integer, List<Optional<Assigned>>> assignments = new HashMap<>();

    private final Set<Integer> visiting = new HashSet<>();

    private record Assigned(SqlFragment value, boolean eachElement) {}

    /** @param triggerKey the distribution column of the table, in a trigger function */
    KeyFlow(
            Function<SqlFragment, Optional<Expression>> parser,
            List<DataType> variableTypes,
            int parameterCount,
            @Nullable String triggerKey) {
        this.parser = parser;
        this.variableTypes = variableTypes;
        this.parameterCount = parameterCount;
        this.triggerKey = triggerKey;
    }

    /** Records the assignments in a statement and in those inside it. */
    void addAssignments(PlStatement statement) {
        switch (statement) {
            case PlStatement.Block block ->
                block.declarations().stream()
                        .filter(variable -> variable.defaultValue() != null)
                        .forEach(variable ->
                                add(variable, new Assigned(Objects.requireNonNull(variable.defaultValue()), false)));
            case PlStatement.Assignment assignment ->
                add(
                        assignment.target(),
                        assignment.indirection().isEmpty() ? new Assigned(assignment.value(), false) : null);
            case PlStatement.Execute execute -> {
                if (execute.into() != null) {
                    execute.into().targets().forEach(target -> add(target, null));
                }
            }
            case PlStatement.GetDiagnostics diagnostics ->
                diagnostics.items().forEach(item -> add(item.getKey(), null));
            case PlStatement.Loop loop -> {
                switch (loop.iteration()) {
                    case PlStatement.IntegerRange range -> add(range.counter(), null);
                    case PlStatement.QueryRows rows -> rows.targets().forEach(target -> add(target, null));
                    case PlStatement.ArrayElements elements ->
                        elements.targets().forEach(target -> add(target, new Assigned(elements.array(), true)));
                    case PlStatement.While condition -> {}
                }
            }
            default -> {}
        }
        statement.getChildren().forEach(this::addAssignments);
    }

    private void add(PlStatement.Target target, @Nullable Assigned value) {
        target.namespace().resolve(target.names(), this::hasFields).ifPresent(match -> {
            boolean isWhole = match.nameCount() == target.names().size();
            if (isWhole || target.names().get(match.nameCount()).equals(triggerKey)) {
                add(match.variable(), isWhole && !hasFields(match.variable()) ? value : null);
            }
        });
    }

    private void add(Variable variable, @Nullable Assigned value) {
        assignments.computeIfAbsent(variable.slot(), slot -> new ArrayList<>()).add(Optional.ofNullable(value));
    }

    boolean hasFields(Variable variable) {
        return variableTypes.get(variable.slot()).isRow();
    }

    /**
     * Returns where the value of {@code expression} comes from, or nothing if that is unknown. It may also be NULL.
     *
     * @param isColumn whether a name is that of a column, and so not of a variable
     */
    Optional<Set<KeySource>> findSources(
            Expression expression, Namespace namespace, KeyHash key, Predicate<List<String>> isColumn) {
        return findSources(expression, namespace, key, isColumn, false);
    }

    private Optional<Set<KeySource>> findSources(
            Expression expression,
            Namespace namespace,
            KeyHash key,
            Predicate<List<String>> isColumn,
            boolean elements) {
        return switch (expression.unwrap()) {
            case Expression.ColumnName name
            when !isColumn.test(name.names()) -> findSources(name.names(), namespace, key, elements);
            case Expression.Parameter parameter ->
                findSources(List.of("$" + parameter.number()), namespace, key, elements);
            case Expression.Subscript subscript
            when !elements -> findSources(subscript.operand(), namespace, key, isColumn, true);
            case Expression.Literal literal
            when !elements
                    && literal.token().kind()
                            == (key.family() == HashFamily.INTEGER ? Token.Kind.INTEGER : Token.Kind.STRING)
                    && key.typeModifier() < 0
                    && key.ofText(literal.token().value()) != KeyHash.UNKNOWN ->
                Optional.of(Set.of(new KeySource.Constant(literal.token().value())));
            default -> Optional.empty();
        };
    }

    private Optional<Set<KeySource>> findSources(
            List<String> names, Namespace namespace, KeyHash key, boolean elements) {
        Namespace.Match match = namespace.resolve(names, this::hasFields).orElse(null);
        if (match == null) {
            return Optional.empty();
        }
        Variable variable = match.variable();
        List<Optional<Assigned>> assigned = assignments.getOrDefault(variable.slot(), List.of());
        boolean isSupplied = variable.type() instanceof Variable.SuppliedType;
        if (match.nameCount() < names.size()) {
            boolean isTriggerKey = isSupplied && !elements && names.getLast().equals(triggerKey) && assigned.isEmpty();
            return isTriggerKey ? Optional.of(Set.of(new KeySource.TriggerRow())) : Optional.empty();
        }
        DataType type = variableTypes.get(variable.slot());
        if (type.isArray() != elements
                || type.modifier() >= 0
                || !preservesKey(elements ? type.elementOid() : type.oid(), key)
                || (isSupplied && variable.slot() >= parameterCount)
                || !visiting.add(variable.slot())) {
            return Optional.empty();
        }
        try {
            Set<KeySource> sources =
                    new HashSet<>(isSupplied ? Set.of(new KeySource.Parameter(variable.slot(), elements)) : Set.of());
            for (Optional<Assigned> value : assigned) {
                Optional<Set<KeySource>> found = value.flatMap(known -> parser.apply(known.value)
                        .flatMap(parsed -> findSources(
                                parsed, known.value.namespace(), key, name -> false, elements || known.eachElement)));
                if (found.isEmpty()) {
                    return found;
                }
                sources.addAll(found.get());
            }
            return Optional.of(sources);
        } finally {
            visiting.remove(variable.slot());
        }
    }

    /** Whether an expression is a parameter or a trigger row's field that is never assigned, and so is NULL only if that is. */
    boolean isSuppliedValue(Expression expression, Namespace namespace) {
        List<String> names = expression.unwrap() instanceof Expression.ColumnName name
                ? name.names()
                : expression.unwrap() instanceof Expression.Parameter parameter
                        ? List.of("$" + parameter.number())
                        : List.of("");
        return namespace
                .resolve(names, this::hasFields)
                .map(Namespace.Match::variable)
                .filter(variable ->
                        variable.type() instanceof Variable.SuppliedType && !assignments.containsKey(variable.slot()))
                .isPresent();
    }

    /** Whether a value of this type hashes as it does once it is stored in the key's column. */
    static boolean preservesKey(int typeOid, KeyHash key) {
        return key.comparedWith(typeOid).isPresent()
                && HashFamily.of(typeOid) == key.family()
                && (key.typeModifier() < 0 || key.family() == HashFamily.TEXT || key.family() == HashFamily.CHARACTER);
    }
}

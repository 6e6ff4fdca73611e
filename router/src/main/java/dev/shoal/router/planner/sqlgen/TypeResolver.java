package dev.shoal.router.planner.sqlgen;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.ColumnPruner;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Declarations;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.operator.With;
import dev.shoal.sql.ast.query.Expression;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the types and collations of computed columns. The coordinator describes their tree with typed NULLs in place of
 * tables and outer columns, so no privilege is checked and no shell table is touched.
 */
public final class TypeResolver {
    /** The end of a cast to a common type that is not a domain. */
    private static final Pattern BUILT_IN_CAST = Pattern.compile(
            " AS (pg_catalog\\.)?(text|varchar|char(acter)?|bpchar|int[248]?|integer"
                    + "|bigint|smallint|numeric|decimal|float[48]?|double|real|bool(ean)?|date|time(stamp)?(tz)?|interval|uuid|jsonb?)[ ()\\[]");

    /** Stands for a column's value. Its identity tells it from a NULL of the statement, which may be cast to a domain with a collation. */
    private static final Scalar PLACEHOLDER = new Scalar.Constant(Scalar.Constant.Kind.NULL, "null", "NULL");

    private final Metadata metadata;
    private final List<Integer> parameterTypes;
    private final Map<ColumnId, ColumnType> types = new HashMap<>();
    private final Map<ColumnId, Operator> producers = new HashMap<>();

    /** @param hasCollationConflict whether it combines two implicit collations, which no column can be declared to do */
    public record ColumnType(Column declaration, Metadata.TypeInfo info, boolean hasCollationConflict) {
        /** Returns the field of an intermediate result that carries such a column. */
        public Intermediate.Field toField(int index) {
            boolean asText = !info.hasBinaryFormat()
                    || info.kind() == Column.TypeKind.ARRAY
                    || info.kind() == Column.TypeKind.COMPOSITE;
            return new Intermediate.Field(index, declaration, asText, info.tableRow());
        }
    }

    public TypeResolver(Metadata metadata, List<Integer> parameterTypes) {
        this.metadata = metadata;
        this.parameterTypes = parameterTypes;
    }

    public Metadata getMetadata() {
        return metadata;
    }

    /** Records that the columns of {@code producer} may be asked about outside it, as outer references. */
    public void addProducer(Operator producer) {
        producer.outputs().forEach(column -> producers.putIfAbsent(column, producer));
    }

    /** Records that {@code column} has the type of {@code expression}, over the columns of {@code input}. */
    public void addProducer(ColumnId column, Scalar expression, Operator input) {
        producers.put(column, new Project(input, List.of(new Assignment(column, expression))));
    }

    /** Fixes the type of a column whose own expression the coordinator cannot describe. */
    public void declareType(ColumnId column, String type) {
        types.put(
                column,
                getTypesOf(List.of(Scalars.createCast(PLACEHOLDER, type)), Values.createSingleRow())
                        .getFirst());
    }

    /** Returns the types of some expressions over the columns of {@code input}, in one round trip at most. */
    public List<ColumnType> getTypesOf(List<Scalar> expressions, Operator input) {
        List<ColumnId> inputColumns = input.outputs();
        List<Assignment> assignments = expressions.stream()
                .map(expression ->
                        expression instanceof Scalar.ColumnRef reference && inputColumns.contains(reference.column())
                                ? Assignment.createIdentity(reference.column())
                                : Assignment.create("", expression))
                .toList();
        resolve(new Project(input, assignments.stream().distinct().toList()));
        return assignments.stream()
                .map(assignment -> getType(assignment.column()))
                .toList();
    }

    /** Returns the types of an operator's output columns. */
    public List<ColumnType> getTypes(Operator operator) {
        resolve(operator);
        return operator.outputs().stream().map(this::getType).toList();
    }

    public List<Intermediate.Field> getFields(Operator operator) {
        List<ColumnType> columns = getTypes(operator);
        return IntStream.range(0, columns.size())
                .mapToObj(index -> columns.get(index).toField(index))
                .toList();
    }

    /**
     * Whether an operator's rows can be an intermediate result.
     *
     * @param toWorkers whether workers read it, which lack the row types of tables
     */
    public boolean canTransfer(Operator operator, boolean toWorkers) {
        List<ColumnType> columns = getTypes(operator);
        return columns.stream()
                        .noneMatch(column -> column.info.anonymous()
                                || column.hasCollationConflict
                                || (toWorkers && column.info.tableRow()))
                // Arrays are transferred as text, which array_nulls = off would misread.
                && (columns.stream().noneMatch(column -> column.info.kind() == Column.TypeKind.ARRAY)
                        || !metadata.getSetting("array_nulls").orElse("on").equals("off"));
    }

    /** Returns the type of a column that is declared, has been resolved, or whose producer has been added. */
    public ColumnType getType(ColumnId column) {
        if (!types.containsKey(column)) {
            resolve(
                    column.getDeclaration().isPresent()
                            ? new Values(List.of(), List.of(column))
                            : Project.select(requireNonNull(producers.get(column), column::toString), List.of(column)));
        }
        return requireNonNull(types.get(column));
    }

    /** Describes {@code prefix}, then an expression whose columns are all outer references, then {@code suffix}. */
    public List<Metadata.ResultColumn> describe(String prefix, Scalar expression, String suffix) {
        return metadata.describe(prefix + renderDetached(expression) + suffix, parameterTypes);
    }

    /** Whether PostgreSQL accepts an expression in a WHERE clause. */
    public boolean isValidInWhere(Scalar expression) {
        return metadata.isValid("SELECT WHERE (" + renderDetached(expression) + ") IS NULL", parameterTypes);
    }

    /** Returns a column's declaration, with the default collation, for a described type. */
    public static Column declare(Metadata.ResultColumn column, Metadata.TypeInfo type, @Nullable String collation) {
        return Declarations.create(
                column.name(), type.sqlWithModifier(), type.sql(), column.typeOid(), type.kind(), collation);
    }

    private String renderDetached(Scalar expression) {
        Project detached =
                (Project) detach(new Project(Values.createSingleRow(), List.of(Assignment.create("", expression))));
        return new SqlGenerator(SqlGenerator.Site.COORDINATOR)
                .generateExpression(detached.expressions().getFirst(), Map.of())
                .render(SqlTemplate.Part::sql);
    }

    private void resolve(Operator operator) {
        List<ColumnId> unknown = operator.outputs().stream()
                .filter(column -> !types.containsKey(column))
                .toList();
        List<ColumnId> computed = new ArrayList<>();
        List<ColumnId> declared = new ArrayList<>();
        unknown.forEach(column -> (column.getDeclaration().isPresent() ? declared : computed).add(column));
        if (!declared.isEmpty()) {
            resolveDeclared(declared);
        }
        if (!computed.isEmpty()) {
            resolveComputed(detach(ColumnPruner.prune(operator, computed)));
        }
    }

    /** The type of a table's column follows from the catalog, except whether it is a table's row type or has a binary format. */
    private void resolveDeclared(List<ColumnId> columns) {
        List<Column> declarations = columns.stream()
                .map(column -> column.getDeclaration().orElseThrow())
                .toList();
        List<Metadata.TypeInfo> infos = metadata.getTypes(declarations.stream()
                .map(declaration -> new Metadata.TypeKey(declaration.baseTypeOid(), -1))
                .toList());
        for (int i = 0; i < columns.size(); i++) {
            types.put(columns.get(i), new ColumnType(declarations.get(i), infos.get(i), false));
        }
    }

    private void resolveComputed(Operator detached) {
        SqlTemplate query = new SqlGenerator(SqlGenerator.Site.COORDINATOR).generateQuery(detached, List.of());
        List<Metadata.ResultColumn> described = metadata.describe(query.render(SqlTemplate.Part::sql), parameterTypes);
        List<Metadata.TypeInfo> infos = metadata.getTypes(described.stream()
                .map(column -> new Metadata.TypeKey(column.typeOid(), column.modifier()))
                .toList());
        List<Integer> collatable = !hasCollations(detached)
                ? List.of()
                : IntStream.range(0, infos.size())
                        .filter(i -> infos.get(i).collatable())
                        .boxed()
                        .toList();
        List<String> collations = collatable.isEmpty() ? List.of() : findCollations(query, infos.size(), collatable);
        List<ColumnId> columns = detached.outputs();
        for (int i = 0; i < columns.size(); i++) {
            String collation = collatable.contains(i) ? collations.get(collatable.indexOf(i)) : null;
            boolean conflict = collation != null && collation.isEmpty();
            boolean isDefault = collation == null || conflict || collation.endsWith("\"default\"");
            Column declaration = declare(described.get(i), infos.get(i), isDefault ? null : collation);
            types.put(columns.get(i), new ColumnType(declaration, infos.get(i), conflict));
        }
    }

    /** Whether an expression without columns has a collation other than the default. */
    public boolean hasOwnCollation(Scalar value) {
        if (!Scalars.contains(value, this::mayIntroduceCollation)) {
            return false;
        }
        ColumnType type = getTypesOf(List.of(value), Values.createSingleRow()).getFirst();
        return type.hasCollationConflict || type.declaration.collation() != null;
    }

    /** Whether any expression of a tree may have a collation other than the default. */
    private boolean hasCollations(Operator detached) {
        // The columns of a table function have no declaration if they are collatable.
        return Operators.findAll(detached, FunctionScan.class).stream()
                        .flatMap(scan -> scan.outputs().stream())
                        .anyMatch(column -> column.getDeclaration().isEmpty())
                || Operators.findAll(detached, Operator.class).stream()
                        .flatMap(operator -> operator.expressions().stream())
                        .anyMatch(expression -> Scalars.contains(expression, this::mayIntroduceCollation));
    }

    /**
     * A collation comes from a COLLATE clause, which the typed NULL of a column with a collation has, from a domain, or from a field
     * of a composite type.
     */
    private boolean mayIntroduceCollation(Scalar node) {
        return node instanceof Scalar.Compound compound
                && switch (compound.form()) {
                    case COLLATE -> true;
                    case ACCESS -> !compound.name().isEmpty();
                    case CAST ->
                        !Operators.isSame(compound.operands().getFirst(), PLACEHOLDER)
                                && !BUILT_IN_CAST
                                        .matcher(compound.text().getLast())
                                        .lookingAt();
                    case CALL ->
                        metadata.findFunction(compound.name())
                                .filter(function -> !function.builtIn())
                                .isPresent();
                    default -> false;
                };
    }

    /** Describe does not report collations, so they are read from a row of NULLs. No function is folded over a NULL parameter. */
    private List<String> findCollations(SqlTemplate query, int columnCount, List<Integer> indexes) {
        List<Metadata.TypeInfo> parameters = metadata.getTypes(parameterTypes.stream()
                .map(oid -> new Metadata.TypeKey(oid, -1))
                .toList());
        String sql = query.render(part -> part instanceof SqlTemplate.Parameter parameter
                ? "(COALESCE((SELECT NULL::"
                        + parameters.get(parameter.number() - 1).sql() + ")))"
                : part.sql());
        return metadata.getCollations(indexes.stream()
                        .map(index -> "pg_catalog.pg_collation_for(" + GeneratedNames.column(index) + ")")
                        .collect(joining(", ", "SELECT ", " FROM (SELECT) AS one LEFT JOIN ("))
                + sql + ") AS result" + GeneratedNames.columnList(columnCount) + " ON false");
    }

    /** Replaces everything that a tree reads from outside itself by typed NULLs. */
    private Operator detach(Operator root) {
        Map<ColumnId, Scalar> nulls = new HashMap<>();
        for (ColumnId column : Operators.getFreeColumns(root)) {
            Operator value = createNullRow(List.of(column.copy()), List.of(getDeclaration(column)));
            nulls.put(column, new Scalar.Subquery(Expression.Subquery.Kind.SCALAR, value));
        }
        Set<With.CteId> definedCtes = Operators.findAll(root, With.class).stream()
                .flatMap(with -> with.ctes().stream().map(With.Cte::id))
                .collect(Collectors.toSet());
        Operator detached = detachLeaves(root, definedCtes);
        return nulls.isEmpty() ? detached : Operators.substitute(detached, nulls);
    }

    private Operator detachLeaves(Operator operator, Set<With.CteId> definedCtes) {
        List<Column> declarations =
                switch (operator) {
                    case Scan scan ->
                        scan.outputs().stream().map(this::getDeclaration).toList();
                    case IntermediateScan scan ->
                        scan.fields().stream().map(Intermediate.Field::column).toList();
                    case CteScan scan
                    when !definedCtes.contains(scan.cte()) ->
                        scan.outputs().stream().map(this::getDeclaration).toList();
                    case Exchange exchange
                    when exchange.kind() != Exchange.Kind.SHARD_UNION ->
                        getTypes(exchange.input()).stream()
                                .map(ColumnType::declaration)
                                .toList();
                    default -> null;
                };
        if (declarations != null) {
            return Limit.createBarrier(createNullRow(operator.outputs(), declarations));
        }
        return operator instanceof Exchange union
                ? detachLeaves(union.input(), definedCtes)
                : Operators.mapChildren(operator, child -> detachLeaves(child, definedCtes));
    }

    private Column getDeclaration(ColumnId column) {
        return column.getDeclaration().orElseGet(() -> getType(column).declaration());
    }

    private static Operator createNullRow(List<ColumnId> columns, List<Column> declarations) {
        List<Assignment> assignments = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            Column declaration = declarations.get(i);
            Scalar value = Scalars.createCast(PLACEHOLDER, declaration.type());
            assignments.add(new Assignment(
                    columns.get(i),
                    declaration.collation() == null
                            ? value
                            : Scalars.create(
                                    Scalar.Form.COLLATE, "collate", value, " COLLATE " + declaration.collation())));
        }
        return new Project(Values.createSingleRow(), assignments);
    }
}

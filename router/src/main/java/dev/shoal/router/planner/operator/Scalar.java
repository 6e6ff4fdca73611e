package dev.shoal.router.planner.operator;

import dev.shoal.catalog.Relation;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.sql.ast.query.Expression;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A bound expression. PostgreSQL evaluates all of them, so the planner keeps the user's own tokens between operands. */
public sealed interface Scalar {
    /** The direct subexpressions, other than those inside a subquery. */
    default List<Scalar> operands() {
        return List.of();
    }

    /** Returns this expression with each direct subexpression replaced. */
    default Scalar mapOperands(UnaryOperator<Scalar> mapping) {
        return this;
    }

    /** What is known of this node itself, without its operands. */
    default Traits traits() {
        return Traits.NONE;
    }

    /**
     * @param coordinatorOnly names the construct, if only the coordinator can evaluate it
     * @param mayBeUserDefined whether its name is also that of a function or an operator that is not built in
     */
    record Traits(
            boolean isVolatile,
            boolean returnsSet,
            @Nullable String coordinatorOnly,
            boolean mayBeUserDefined) {
        public static final Traits NONE = new Traits(false, false, null);

        /** Names the calls that draw from a generator which the session has seeded. */
        public static final String SEEDED_RANDOM = "random() after setseed()";

        public Traits(boolean isVolatile, boolean returnsSet, @Nullable String coordinatorOnly) {
            this(isVolatile, returnsSet, coordinatorOnly, false);
        }

        public static Traits onCoordinator(String construct) {
            return new Traits(false, false, construct);
        }
    }

    record ColumnRef(ColumnId column) implements Scalar {}

    /** @param value the decoded string, the digits or the key word */
    record Constant(Kind kind, String value, String sql) implements Scalar {
        public enum Kind {
            NULL,
            STRING,
            INTEGER,
            OTHER
        }

        /** Whether its type is inferred from its context. */
        public boolean isUntyped() {
            return kind == Kind.NULL || kind == Kind.STRING;
        }
    }

    /**
     * A parameter, a reading of the clock, or a string such as {@code 'today'}, which the executor fills in.
     *
     * @param typeOid the type of a parameter; otherwise 0
     */
    record Slot(SqlTemplate.Part part, Traits traits, int typeOid) implements Scalar {
        public Slot(SqlTemplate.Part part, Traits traits) {
            this(part, traits, 0);
        }
    }

    /**
     * Any operator, call or other construct.
     *
     * @param name the operator, the function's name without its schema, or the name of a cast's type
     * @param text the SQL before each operand, and after the last one
     */
    record Compound(Form form, String name, List<String> text, List<Scalar> operands, Traits traits) implements Scalar {
        @Override
        public Compound mapOperands(UnaryOperator<Scalar> mapping) {
            return new Compound(form, name, text, operands.stream().map(mapping).toList(), traits);
        }

        public boolean is(Form expectedForm, String expectedName) {
            return form == expectedForm && name.equals(expectedName);
        }
    }

    enum Form {
        AND(false),
        OR(false),
        NOT(false),
        /** An operator that is not schema-qualified. */
        OPERATOR(false),
        IS(false),
        IN_LIST(false),
        ANY(false),
        ALL(false),
        COLLATE(false),
        /** BETWEEN, LIKE and the like, and generated SQL of unknown precedence. */
        OTHER(false),
        CAST(true),
        /** A cast that changes neither the value nor its hash: {@code varchar} to {@code text}, {@code int} to {@code bigint}. */
        RELABEL(true),
        CALL(true),
        CASE(true),
        ROW(true),
        /** A subscript or a field selection. */
        ACCESS(true),
        /** Other text that must not be put in parentheses: an array constructor, a named argument, a clause. */
        SYNTAX(true);

        private final boolean atomic;

        Form(boolean atomic) {
            this.atomic = atomic;
        }

        /** Whether it can be an operand without parentheses. */
        public boolean isAtomic() {
            return atomic;
        }
    }

    /** @param signature equal for subqueries that are spelled alike, which makes them equal if they read the same outer columns */
    record Subquery(Expression.Subquery.Kind kind, Operator query, Object signature) implements Scalar {
        public Subquery(Expression.Subquery.Kind kind, Operator query) {
            this(kind, query, new Object());
        }

        public Subquery withQuery(Operator newQuery) {
            return new Subquery(kind, newQuery, signature);
        }

        @Override
        public boolean equals(@Nullable Object object) {
            return object instanceof Subquery other
                    && signature.equals(other.signature)
                    && List.copyOf(Operators.getFreeColumns(query))
                            .equals(List.copyOf(Operators.getFreeColumns(other.query)));
        }

        @Override
        public int hashCode() {
            return signature.hashCode();
        }
    }

    /**
     * The whole row of a FROM item.
     *
     * @param relation the relation whose row type it has; null for an anonymous record
     */
    record WholeRow(
            List<String> names,
            List<Scalar> operands,
            @Nullable Relation relation) implements Scalar {
        @Override
        public Scalar mapOperands(UnaryOperator<Scalar> mapping) {
            return new WholeRow(names, operands.stream().map(mapping).toList(), relation);
        }
    }

    /**
     * A call of an aggregate in {@code pg_proc}.
     *
     * @param arguments empty for {@code count(*)}
     * @param fieldSpellings for {@code count(DISTINCT)}, each counted field as the name of a materialized sketch encodes it
     */
    record AggregateCall(
            List<String> name,
            boolean distinct,
            List<Scalar> arguments,
            List<SortKey> order,
            boolean withinGroup,
            @Nullable Scalar filter,
            List<String> fieldSpellings,
            Traits traits)
            implements Scalar {
        /** Creates a plain call of a built-in aggregate. */
        public AggregateCall(String name, Scalar... arguments) {
            this(List.of(name), false, List.of(arguments), List.of(), false, null, List.of(), Traits.NONE);
        }

        /** Creates a {@code count(DISTINCT)} that no error rate applies to, since the user has not written one. */
        public static AggregateCall createExactDistinctCount(Scalar argument) {
            return new AggregateCall(
                    List.of("count"), true, List.of(argument), List.of(), false, null, List.of(), Traits.NONE);
        }

        /** Whether it is a {@code count(DISTINCT)} in the user's text. */
        public boolean mayBeApproximated() {
            return !fieldSpellings.isEmpty();
        }

        public String getSimpleName() {
            return name.getLast();
        }

        @Override
        public List<Scalar> operands() {
            return Stream.of(arguments.stream(), order.stream().map(SortKey::expression), Stream.ofNullable(filter))
                    .flatMap(Function.identity())
                    .toList();
        }

        @Override
        public AggregateCall mapOperands(UnaryOperator<Scalar> mapping) {
            return new AggregateCall(
                    name,
                    distinct,
                    arguments.stream().map(mapping).toList(),
                    SortKey.mapAll(order, mapping),
                    withinGroup,
                    filter == null ? null : mapping.apply(filter),
                    fieldSpellings,
                    traits);
        }
    }

    /** @param function the call up to OVER */
    record WindowCall(
            Compound function,
            List<Scalar> partition,
            List<SortKey> order,
            @Nullable Compound frame) implements Scalar {
        @Override
        public List<Scalar> operands() {
            return Stream.of(
                            function.operands.stream(),
                            partition.stream(),
                            order.stream().map(SortKey::expression),
                            Stream.ofNullable(frame).flatMap(bounds -> bounds.operands.stream()))
                    .flatMap(Function.identity())
                    .toList();
        }

        @Override
        public Scalar mapOperands(UnaryOperator<Scalar> mapping) {
            return new WindowCall(
                    function.mapOperands(mapping),
                    partition.stream().map(mapping).toList(),
                    SortKey.mapAll(order, mapping),
                    frame == null ? null : frame.mapOperands(mapping));
        }

        @Override
        public Traits traits() {
            return function.traits;
        }
    }
}

package dev.shoal.router.routine.interpreter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces the variables in an SQL fragment by parameters. PostgreSQL decides which names are variables: a parameter is valid
 * syntax only where an expression is, and a name that is no column fails with its position.
 */
final class FragmentBinder {
    private static final int MAX_CACHED_FRAGMENTS = 10_000;
    private static final Set<String> PARAMETERIZED_STATEMENTS =
            Keywords.words("select with values table ( insert update delete merge call explain declare");
    private static final Set<String> NON_SIMPLE_WORDS = Keywords.words("""
            select from where limit offset table values union intersect except having order fetch""");
    private static final Set<String> CLOCK_WORDS = Keywords.words("now today tomorrow yesterday");
    private static final Cache<SqlFragment, Scanned> SCANNED =
            Caffeine.newBuilder().weakKeys().build();
    private static final Cache<RoutineCatalog, Cache<Key, BoundFragment>> BOUND =
            Caffeine.newBuilder().weakKeys().build();

    private final Frame frame;
    private final RoutineContext context;

    private record Scanned(StatementOutline outline, List<TokenRange> names) {}

    private record Key(SqlFragment fragment, List<VariableReference> references, String settings) {}

    FragmentBinder(Frame frame) {
        this.frame = frame;
        this.context = frame.context;
    }

    /** @param isExpression whether the fragment is what follows SELECT */
    BoundFragment bind(SqlFragment fragment, boolean isExpression) {
        Scanned scanned = SCANNED.get(fragment, key -> scan(key, isExpression));
        List<VariableReference> references = new ArrayList<>(scanned.names.size());
        boolean hasKnownStructure = true;
        for (TokenRange name : scanned.names) {
            VariableReference reference = VariableReference.resolve(scanned.outline, name, fragment.namespace(), frame)
                    .orElse(null);
            if (reference != null) {
                references.add(reference);
                hasKnownStructure &= reference.nullRecord() || hasKnownStructure(reference.type());
            }
        }
        Cache<Key, BoundFragment> cache = BOUND.get(
                context.getRoutines(),
                routines ->
                        Caffeine.newBuilder().maximumSize(MAX_CACHED_FRAGMENTS).build());
        Key key = new Key(fragment, references, context.getSettingsKey());
        BoundFragment bound = cache.getIfPresent(key);
        if (bound == null) {
            bound = bindReferences(scanned.outline, references, isExpression).withElementParameters(frame);
            if (hasKnownStructure) {
                cache.put(key, bound);
            }
        }
        return bound;
    }

    private static boolean hasKnownStructure(@Nullable DataType type) {
        return type == null
                || !type.isRecord()
                || (type.fields() != null
                        && type.getFields().stream().allMatch(field -> hasKnownStructure(field.type())));
    }

    private Scanned scan(SqlFragment fragment, boolean isExpression) {
        StatementOutline outline =
                new StatementOutline(context.tokenize(isExpression ? "SELECT " + fragment.text() : fragment.text()));
        int table = outline.findOutermost("table");
        boolean isCreateTableAs = outline.is(0, "create") && table > 0 && table < 4 && outline.findOutermost("as") > 0;
        return new Scanned(
                outline,
                outline.isAny(0, PARAMETERIZED_STATEMENTS) || isCreateTableAs
                        ? VariableReference.findNames(outline, fragment.namespace())
                        : List.of());
    }

    private BoundFragment bindReferences(
            StatementOutline outline, List<VariableReference> references, boolean isExpression) {
        boolean simple = isExpression && isSimple(outline);
        if (references.isEmpty() && !simple) {
            return render(outline, references, false).fragment;
        }
        if (references.stream().allMatch(reference -> reference.type() != null) && !mayConflict(outline, references)) {
            Rendering all = render(outline, references, false);
            try {
                StatementDescription description = describe(all);
                return new BoundFragment(
                        all.fragment.sql(),
                        all.fragment.inputs(),
                        simple
                                && description.fields().size() == 1
                                && TypeCatalog.isBuiltIn(
                                        description.fields().getFirst().type()));
            } catch (ShoalException e) {
                if (!e.isInClassOf(SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)) {
                    throw e.with(ShoalException.POSITION, null);
                }
            }
        }
        return render(outline, findVariablesByProbing(outline, references), false).fragment;
    }

    /** Whether an expression calls only built-in functions that need no session state, and does not read the clock. */
    private boolean isSimple(StatementOutline outline) {
        CatalogSnapshot catalog = context.getCatalog();
        return IntStream.range(1, outline.size()).allMatch(i -> {
            Token token = outline.getToken(i);
            if (outline.isAny(i, NON_SIMPLE_WORDS)
                    || Keywords.isValueFunction(token)
                    || token.is("pg_trigger_depth")
                    || (token.kind() == Token.Kind.STRING
                            && CLOCK_WORDS.contains(token.value().strip().toLowerCase(Locale.ROOT)))) {
                return false;
            }
            boolean isCall = token.kind() == Token.Kind.OPERATOR || (token.isName() && outline.is(i + 1, "("));
            return !isCall
                    || catalog.function(token.value())
                            .map(function -> function.builtIn()
                                    && function.safeOnWorker()
                                    && !function.returnsSet()
                                    && function.volatility() != FunctionProperties.Volatility.VOLATILE
                                    && !Set.of("now", "age", "transaction_timestamp", "statement_timestamp")
                                            .contains(token.value()))
                            .orElse(!catalog.isAdminName(token.value()));
        });
    }

    /** Whether one of the names may also be that of a column or of an output column. */
    private boolean mayConflict(StatementOutline outline, List<VariableReference> references) {
        if (IntStream.range(1, outline.size()).noneMatch(i -> outline.isAny(i, NON_SIMPLE_WORDS))
                && outline.is(0, "select")) {
            return false;
        }
        Set<String> variableNames = references.stream()
                .map(reference -> outline.getToken(reference.range().start()).value())
                .collect(Collectors.toSet());
        Set<String> otherNames = IntStream.range(0, outline.size())
                .filter(i -> outline.getToken(i).isName()
                        && references.stream()
                                .noneMatch(reference -> reference.range().contains(i)))
                .mapToObj(i -> outline.getToken(i).value())
                .collect(Collectors.toSet());
        return !Collections.disjoint(variableNames, otherNames)
                || (!Collections.disjoint(
                                otherNames, frame.transitionTables.rowsByName().keySet())
                        && variableNames.stream()
                                .anyMatch(
                                        name -> frame.transitionTables.rowType().findField(name) >= 0))
                || context.getCoordinator()
                        .queryRow("SELECT shoal.has_column_named($1, $2)", otherNames, variableNames)
                        .bool(0);
    }

    private List<VariableReference> findVariablesByProbing(
            StatementOutline outline, List<VariableReference> references) {
        List<VariableReference> variables = new ArrayList<>(references.stream()
                .filter(reference -> reference.type() != null
                        && outline.getToken(reference.range().start()).kind() == Token.Kind.PARAMETER)
                .toList());
        while (true) {
            Rendering rendering = render(outline, variables, true);
            try {
                describe(rendering);
                break;
            } catch (ShoalException e) {
                VariableReference unresolved = findUnresolved(e, rendering, references);
                if (unresolved == null || variables.contains(unresolved)) {
                    throw e.with(ShoalException.POSITION, null);
                }
                if (unresolved.type() == null) {
                    Variable record = unresolved.variable();
                    throw Frame.createMissingFieldError(
                            record, frame.getValue(record.slot()), Objects.requireNonNull(unresolved.field()));
                }
                variables.add(unresolved);
            }
        }
        String mode = frame.variableConflict != null
                ? frame.variableConflict
                : context.getPlanContext().setting("plpgsql.variable_conflict").orElse("error");
        if (!mode.equals("use_column")) {
            List<VariableReference> conflicts = references.stream()
                    .filter(reference -> reference.type() != null
                            && !variables.contains(reference)
                            && isColumnReference(outline, variables, reference))
                    .toList();
            if (!conflicts.isEmpty() && !mode.equals("use_variable")) {
                String name =
                        String.join(".", outline.getNames(conflicts.getFirst().range()));
                throw ShoalException.of(SqlState.AMBIGUOUS_COLUMN, "column reference \"" + name + "\" is ambiguous")
                        .with(ShoalException.DETAIL, "It could refer to either a PL/pgSQL variable or a table column.");
            }
            variables.addAll(conflicts);
        }
        return variables;
    }

    private static @Nullable VariableReference findUnresolved(
            ShoalException error, Rendering rendering, List<VariableReference> references) {
        String position = error.field(ShoalException.POSITION);
        if (position == null || !error.isRaisedBy("errorMissingColumn", "errorMissingRTE")) {
            return null;
        }
        int offset = rendering.expansion.sql().offsetByCodePoints(0, Integer.parseInt(position) - 1);
        int unexpandedOffset =
                offset - (offset >= rendering.expansion.insertionOffset() ? rendering.expansion.insertedLength() : 0);
        return references.stream()
                .filter(reference ->
                        rendering.tokenOffsets.get(reference.range().start()) == unexpandedOffset)
                .findFirst()
                .orElse(null);
    }

    /** Whether a name that PostgreSQL resolves without the variable is a column reference, which the variable conflicts with. */
    private boolean isColumnReference(
            StatementOutline outline, List<VariableReference> variables, VariableReference reference) {
        TokenRange range = reference.range();
        boolean mayNameOutputColumn = outline.getClause(range.start()) == StatementOutline.Clause.KEYS
                && range.size() == 1
                && outline.isAny(range.start() - 1, Set.of("by", ",", "("))
                && (range.end() == outline.size()
                        || outline.getToken(range.end()).kind() != Token.Kind.OPERATOR);
        if (mayNameOutputColumn) {
            return false;
        }
        try {
            describe(render(
                    outline,
                    Stream.concat(variables.stream(), Stream.of(reference)).toList(),
                    true));
            return true;
        } catch (ShoalException e) {
            return !e.is(SqlState.SYNTAX_ERROR);
        }
    }

    /** @param tokenOffsets where each token of the fragment is in the rendered text */
    private record Rendering(
            BoundFragment fragment, TransitionTables.Expansion expansion, List<Integer> tokenOffsets) {}

    /** Also qualifies Shoal's own functions, which the session would otherwise do, shifting the positions of errors. */
    private Rendering render(StatementOutline outline, List<VariableReference> variables, boolean tracksOffsets) {
        Map<Integer, VariableReference> byStart = variables.stream()
                .collect(Collectors.toMap(variable -> variable.range().start(), variable -> variable));
        CatalogSnapshot catalog = context.getCatalog();
        String text = outline.getStatement().text();
        List<BoundFragment.Input> inputs = new ArrayList<>();
        List<Integer> tokenOffsets = new ArrayList<>();
        StringBuilder sql = new StringBuilder();
        int copied = 0;
        for (int i = 0; i < outline.size(); i++) {
            Token token = outline.getToken(i);
            if (token.start() > copied) {
                sql.append(text, copied, token.start());
                copied = token.start();
            }
            if (tracksOffsets) {
                tokenOffsets.add(sql.length());
            }
            VariableReference variable = byStart.get(i);
            if (variable != null) {
                sql.append(variable.render(outline, frame, inputs)).append(' ');
                copied = outline.getToken(variable.range().end() - 1).end();
            } else if (token.is("pg_trigger_depth") && outline.is(i + 1, "(") && !outline.is(i - 1, ".")) {
                sql.append("shoal.get_trigger_depth");
                copied = token.end();
            } else if (token.isName()
                    && catalog.isAdminName(token.value())
                    && !outline.is(i - 1, ".")
                    && (outline.startsFromItem(i)
                            || (outline.is(i + 1, "(") && outline.isAny(0, PARAMETERIZED_STATEMENTS)))) {
                sql.append("shoal.");
            }
        }
        BoundFragment fragment = new BoundFragment(
                sql.append(text, copied, text.length()).toString().stripTrailing(), List.copyOf(inputs), false);
        List<ParameterValue> parameters = context.toParameters(fragment.getArguments(frame));
        return new Rendering(
                fragment, frame.transitionTables.expand(fragment.sql(), parameters, context), tokenOffsets);
    }

    private StatementDescription describe(Rendering rendering) {
        return context.describe(
                rendering.expansion.sql(), RoutineContext.getParameterTypes(rendering.expansion.parameters()));
    }
}

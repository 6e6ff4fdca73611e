package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.View;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.catalog.function.SideEffect;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.interpreter.DeclaredTypeResolver;
import dev.shoal.router.routine.interpreter.RoutineBodies;
import dev.shoal.router.routine.interpreter.SqlBody;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.Program;
import dev.shoal.sql.plpgsql.SqlFragment;
import dev.shoal.sql.plpgsql.Variable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides whether a worker can run a routine's body as it is, but for the names of its shards. What is not recognized cannot. */
final class LocalityAnalyzer {
    private static final Set<String> STATEMENT_STARTS = Keywords.words("select with values insert update delete");
    private static final Set<SideEffect> COORDINATOR_EFFECTS = EnumSet.of(
            SideEffect.SESSION_CHANGE,
            SideEffect.PROCESS_STATE,
            SideEffect.COMPUTED_SETTING_READ,
            SideEffect.SERVER_SETTING_READ,
            SideEffect.ADMIN_CALL);
    private static final Set<String> SERVER_SPECIFIC_WORDS = Keywords.words("""
            ctid tableoid xmin xmax cmin cmax current_schema tg_relid tg_table_schema tg_name tg_argv tg_nargs pg_context
            pg_exception_context pg_routine_oid schema_name pg_trigger_depth statement_timestamp age refcursor pg_temp""");
    private static final Set<String> CLOCK_STRINGS = Keywords.words("now today tomorrow yesterday");

    private final Routine routine;
    private final RoutineContext context;
    private final CatalogSnapshot catalog;
    private final Function<List<String>, Optional<Relation>> relationResolver;
    private final @Nullable DistributedTable triggerTable;
    private final BodyRewriter rewriter;
    private final Map<List<String>, Relation> relationNames = new HashMap<>();
    private final Map<Span, DistributedTable> shardNames = new HashMap<>();
    private final Set<KeySource> keySources = new HashSet<>();
    private boolean writes;

    /** @param triggerTable the table of the trigger, if the routine is analyzed as its function */
    LocalityAnalyzer(
            Routine routine,
            Function<List<String>, Optional<Relation>> relationResolver,
            @Nullable DistributedTable triggerTable,
            RoutineContext context) {
        this.routine = routine;
        this.relationResolver = relationResolver;
        this.triggerTable = triggerTable;
        this.context = context;
        this.catalog = context.getCatalog();
        this.rewriter = new BodyRewriter(triggerTable == null ? LocalBody.CLOCK_PARAMETER : "shoal.now()");
    }

    /** Runs {@code analysis} under the routine's SET search_path clause, if it has one. */
    static <T> T runInSearchPath(Routine routine, RoutineContext context, Supplier<T> analysis) {
        String searchPath = routine.settings().get(Routine.SEARCH_PATH);
        return searchPath == null
                ? analysis.get()
                : context.getRunner().runWithSettings(Map.of(Routine.SEARCH_PATH, searchPath), analysis);
    }

    /** @param isDeclared whether create_distributed_function allows sequence values to be drawn for inserts that may not run */
    Optional<LocalBody> analyze(boolean isDeclared) {
        boolean hasSpecificWord = context.tokenize(routine.source()).tokens().stream()
                .anyMatch(token -> token.kind() == Token.Kind.STRING
                        ? CLOCK_STRINGS.contains(token.value().strip().toLowerCase(Locale.ROOT))
                        : SERVER_SPECIFIC_WORDS.contains(token.value())
                                || token.value().startsWith("shoal_"));
        if (hasSpecificWord
                || !Set.of(Routine.SEARCH_PATH).containsAll(routine.settings().keySet())
                || !Collections.disjoint(
                        catalog.getFunctions().findSideEffects(routine.source()), COORDINATOR_EFFECTS)) {
            return Optional.empty();
        }
        String source = routine.language().equals("sql") ? analyzeSql() : analyzeProgram(isDeclared);
        List<DistributedTable> tables = Stream.concat(Stream.ofNullable(triggerTable), shardNames.values().stream())
                .toList();
        if (source == null || shardNames.isEmpty() || !tables.stream().allMatch(tables.getFirst()::isColocatedWith)) {
            return Optional.empty();
        }
        return Optional.of(new LocalBody(
                source,
                tables.getFirst(),
                keySources,
                relationNames,
                shardNames,
                rewriter.getEdits(),
                rewriter.getSequenceDraws(),
                rewriter.readsClock(),
                writes));
    }

    /** Returns the source that the edits refer to, or null if the routine is not local. */
    private @Nullable String analyzeSql() {
        SqlBody body =
                RoutineBodies.getSqlBody(routine, context.getPlanContext().standardConformingStrings());
        List<DataType> types = routine.parameters().stream()
                .filter(Routine.Parameter::isInput)
                .map(parameter -> context.getTypes().getType(parameter.type()))
                .toList();
        KeyFlow keyFlow = new KeyFlow(this::parseExpression, types, types.size(), null);
        StringBuilder source = new StringBuilder();
        for (SqlFragment statement : body.statements()) {
            SqlFragment placed = new SqlFragment(statement.text(), statement.namespace(), source.length());
            if (!isStatement(placed) || !analyzeFragment(placed, keyFlow, true)) {
                return null;
            }
            source.append(statement.text()).append(";\n");
        }
        return source.toString();
    }

    private @Nullable String analyzeProgram(boolean isDeclared) {
        List<String> predefined = triggerTable == null ? List.of("found") : List.of("found", "new", "old");
        Program program = RoutineBodies.getProgram(
                routine.source(),
                routine.name(),
                routine.parameters().stream().map(Routine.Parameter::name).toList(),
                predefined,
                context.getPlanContext().standardConformingStrings());
        List<DataType> types = new ArrayList<>();
        routine.parameters().forEach(parameter -> types.add(context.getTypes().getType(parameter.type())));
        predefined.forEach(name -> types.add(name.equals("found") ? DataType.BOOL : DataType.RECORD));
        for (Variable variable :
                program.variables().subList(types.size(), program.variables().size())) {
            if (variable.type() instanceof Variable.SuppliedType) {
                types.add(DataType.UNKNOWN);
            } else if (isOnWorkers(variable.type()) && variable.cursor() == null) {
                types.add(new DeclaredTypeResolver(context, types::get).resolve(variable.type()));
            } else {
                return null;
            }
        }
        if (!new ControlFlowAnalyzer(this::isStatement).isSupported(program.block())
                || "use_variable".equals(getConflictMode(program))) {
            return null;
        }
        KeyFlow keyFlow = new KeyFlow(
                this::parseExpression,
                types,
                routine.parameters().size(),
                triggerTable == null ? null : triggerTable.key().name());
        keyFlow.addAssignments(program.block());
        Set<SqlFragment> drawingStatements = new HashSet<>();
        if (triggerTable == null) {
            ControlFlowAnalyzer.collectSingleExecutions(program.block(), isDeclared, drawingStatements);
        }
        for (SqlFragment fragment : program.fragments()) {
            if (!analyzeFragment(
                    fragment,
                    keyFlow,
                    drawingStatements.contains(fragment),
                    !getConflictMode(program).equals("error"))) {
                return null;
            }
        }
        return routine.source();
    }

    private String getConflictMode(Program program) {
        return Objects.requireNonNullElseGet(
                program.variableConflict(),
                () -> context.getMetadata(
                        "variable_conflict",
                        () -> context.getPlanContext()
                                .setting("plpgsql.variable_conflict")
                                .orElse("error")));
    }

    private boolean isStatement(SqlFragment fragment) {
        return Keywords.isIn(
                STATEMENT_STARTS, context.tokenize(fragment.text()).tokens().getFirst());
    }

    private boolean isOnWorkers(Variable.Type type) {
        if (type instanceof Variable.CopiedType copied) {
            List<String> names = copied.names();
            List<String> relation = copied.rowType() ? names : names.subList(0, names.size() - 1);
            return (!copied.rowType() && copied.namespace().findVariable(names).isPresent())
                    || (!relation.isEmpty() && resolveRelation(relation) != null);
        }
        String name = ((Variable.NamedType) type).sql();
        return context.getMetadata(
                List.of("is on workers", name),
                () -> context.getCoordinator()
                        .queryRow("SELECT shoal.is_delegable_type($1::pg_catalog.regtype)", name)
                        .bool(0));
    }

    private @Nullable Relation resolveRelation(List<String> name) {
        Relation relation = relationResolver
                .apply(name)
                .filter(found -> !(found instanceof View))
                .orElse(null);
        if (relation != null) {
            relationNames.put(name, relation);
        }
        return relation;
    }

    private String getPrefix(SqlFragment fragment) {
        return isStatement(fragment) ? "" : fragment.text().startsWith("[") ? "SELECT a" : "SELECT ";
    }

    private Optional<SyntaxNode> parse(String sql) {
        try {
            return Optional.of(WriteParser.parseWriteOrQuery(context.tokenize(sql)));
        } catch (UnsupportedSyntaxException e) {
            return Optional.empty();
        }
    }

    private Optional<Expression> parseExpression(SqlFragment fragment) {
        return parse("SELECT " + fragment.text())
                .flatMap(tree -> tree instanceof Query query
                                && query.body() instanceof Select select
                                && select.from().isEmpty()
                                && select.targets().size() == 1
                        ? Optional.of(select.targets().getFirst().expression())
                        : Optional.empty());
    }

    private boolean analyzeFragment(SqlFragment fragment, KeyFlow keyFlow, boolean mayDrawSequences) {
        return analyzeFragment(fragment, keyFlow, mayDrawSequences, true);
    }

    private boolean analyzeFragment(
            SqlFragment fragment, KeyFlow keyFlow, boolean mayDrawSequences, boolean columnsHideVariables) {
        String prefix = getPrefix(fragment);
        SyntaxNode tree = parse(prefix + fragment.text()).orElse(null);
        if (tree == null) {
            return false;
        }
        rewriter.beginFragment(prefix + fragment.text(), fragment.sourceOffset() - prefix.length());
        Set<String> cteNames =
                tree.findAll(Query.Cte.class).stream().map(Query.Cte::name).collect(Collectors.toSet());
        boolean locksRows = !tree.findAll(Query.Lock.class).isEmpty();
        writes |= locksRows;
        Map<FromItem.Table, Relation> relations = new HashMap<>();
        for (FromItem.Table table : tree.findAll(FromItem.Table.class)) {
            if (table.name().size() == 1
                    && cteNames.contains(table.name().getFirst())
                    && !catalog.mentions(table.name().getFirst())) {
                continue;
            }
            Relation relation = cteNames.contains(table.name().getLast()) ? null : resolveRelation(table.name());
            if (relation == null
                    || table.sample() != null
                    || (locksRows && !(relation instanceof DistributedTable))
                    || table.only()) {
                return false;
            }
            relations.put(table, relation);
            if (relation instanceof DistributedTable distributed) {
                shardNames.put(rewriter.toSourceSpan(table.relationSpan()), distributed);
            }
        }
        Optional<Set<KeySource>> sources =
                new StatementLocality(keyFlow, fragment.namespace(), relations, columnsHideVariables).findSources(tree);
        sources.ifPresent(keySources::addAll);
        boolean isLocal = sources.isPresent()
                && tree.findAll(SyntaxNode.class).stream()
                        .allMatch(node -> node instanceof WriteStatement write
                                ? isLocalWrite(write, relations.get(write.target()), mayDrawSequences)
                                : isLocalNode(node, fragment.namespace(), keyFlow));
        // An expression is parsed as the first output column of a query.
        int outputStart = prefix.isEmpty()
                ? 0
                : tree.findAll(Select.Target.class).stream()
                                .mapToInt(target -> target.span().start())
                                .min()
                                .orElse(0)
                        + 1;
        tree.findAll(Select.Target.class).stream()
                .filter(target -> target.span().start() >= outputStart)
                .forEach(rewriter::keepClockName);
        return isLocal;
    }

    private boolean isLocalWrite(WriteStatement write, @Nullable Relation target, boolean mayDrawSequences) {
        writes = true;
        return target instanceof DistributedTable table
                && !context.getRoutines().isInterceptedRelation(table.name().name())
                && !catalog.getGlobalConstraints()
                        .mayCaptureChanges(table.name().name())
                && !(write.body() instanceof WriteStatement.Merge)
                && !(write.body() instanceof WriteStatement.Searched searched && searched.currentOf() != null)
                && write.getAssignments().stream()
                        .flatMap(assignment -> assignment.columns().stream())
                        .noneMatch(column -> column.name().equals(table.key().name()))
                && (write.findAll(Expression.Default.class).isEmpty()
                        || table.columns().stream().allMatch(Column::defaultSafeOnWorker))
                && (!(write.body() instanceof WriteStatement.Insert insert)
                        || rewriter.supplyDefaults(insert.rows(), table, mayDrawSequences));
    }

    private boolean isLocalNode(SyntaxNode node, Namespace namespace, KeyFlow keyFlow) {
        return switch (node) {
            case FunctionCall call ->
                rewriter.replaceClock(call)
                        ? isBuiltIn(call)
                        : isSafeFunction(call.getSimpleName(), call.syntax() != FunctionCall.Syntax.FUNCTION);
            case Operation operation -> isSafeFunction(operation.operator(), true);
            case Expression.Cast cast ->
                isOnWorkers(new Variable.NamedType(rewriter.getText(cast.type().span())));
            case Expression.TypedLiteral literal ->
                !literal.type().getSimpleName().startsWith("reg");
            case Select.Into into -> false;
            case Expression.ColumnName name -> {
                // The copy has another name, so a parameter cannot be qualified by the routine's.
                if (name.names().size() == 2 && name.names().getFirst().equals(routine.name())) {
                    namespace
                            .resolve(name.names(), keyFlow::hasFields)
                            .ifPresent(match -> rewriter.replace(
                                    name.span(), "$" + (match.variable().slot() + 1)));
                }
                yield name.names().size() <= 2
                        && !(name.names().size() == 2
                                && name.names().getFirst().equals(routine.name())
                                && catalog.mentions(routine.name()));
            }
            default -> true;
        };
    }

    private boolean isBuiltIn(FunctionCall call) {
        return call.name().getFirst().equals("pg_catalog")
                || catalog.function(call.getSimpleName())
                        .map(FunctionProperties::builtIn)
                        .orElse(true);
    }

    private boolean isSafeFunction(String name, boolean mayBeSyntax) {
        return catalog.function(name).map(FunctionProperties::safeOnWorker).orElse(mayBeSyntax)
                && !context.getRoutines().isInterpretedName(name);
    }
}

package dev.shoal.router.statement;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.PlanStrategy;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.protocol.StatementDescription.Field;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What the coordinator and the planner have found about the fragments of {@link KeyQuery key queries}, under one catalog
 * version. A new query that consists of known fragments gets its description and its plan from them, with no round trip.
 *
 * <p>A fragment is known only from a statement that the coordinator accepted and that the planner sent to one shard as it
 * was written. So this class has no rules of its own about types, or about what a worker may evaluate.
 */
public final class KeyQueryCatalog {
    private static final int MAX_FRAGMENT_COUNT = 20_000;

    /** PostgreSQL's limit for the entries of a select list, which those of ORDER BY add to. */
    private static final int MAX_TARGET_COUNT = 1664;

    /** A query's description, and its plan for one shard. */
    public record Analysis(StatementDescription description, Plan plan) {}

    /** @param declaredTypes those of the fragment's parameters; 0 where the server infers one */
    private record FragmentKey(
            String user, String settings, List<String> tableName, String shape, List<Integer> declaredTypes) {}

    private record KnownTarget(DistributedTable table, List<Field> fields) {}

    /** @param keyHash set if the clause's only parameter selects the shard */
    private record KnownClause(
            List<Integer> parameterTypes, @Nullable KeyHash keyHash) {}

    private final Cache<FragmentKey, KnownTarget> targets = newCache();
    private final Cache<FragmentKey, KnownClause> clauses = newCache();

    KeyQueryCatalog() {}

    private static <V> Cache<FragmentKey, V> newCache() {
        return Caffeine.newBuilder()
                .executor(Runnable::run)
                .maximumSize(MAX_FRAGMENT_COUNT)
                .build();
    }

    /** Returns null unless {@code statement}, whose key in the plan cache is {@code key}, consists of known fragments. */
    public @Nullable Analysis findAnalysis(Statement statement, PlanCache.Key key) {
        KeyQuery query = KeyQueryParser.parse(statement);
        int parameterCount = query == null ? 0 : countParameters(query, key);
        if (query == null || parameterCount == 0) {
            return null;
        }
        List<Field> fields = new ArrayList<>();
        KnownTarget knownTarget = null;
        for (KeyQuery.Target target : query.targets()) {
            knownTarget = targets.getIfPresent(createKey(query, key, target.shape(), List.of()));
            if (knownTarget == null) {
                return null;
            }
            for (Field field : knownTarget.fields) {
                String name = target.outputName() == null ? field.name() : target.outputName();
                fields.add(
                        new Field(name, field.table(), field.column(), field.type(), field.size(), field.modifier()));
            }
        }
        List<Integer> parameterTypes = new ArrayList<>(Collections.nCopies(parameterCount, 0));
        ShardPruning pruning = null;
        for (KeyQuery.Clause clause : query.clauses()) {
            List<Integer> numbers = clause.parameterNumbers();
            KnownClause known = clauses.getIfPresent(createKey(query, key, clause.shape(), numbers));
            if (known == null) {
                return null;
            }
            for (int i = 0; i < numbers.size(); i++) {
                parameterTypes.set(numbers.get(i) - 1, known.parameterTypes.get(i));
            }
            if (pruning == null && known.keyHash != null) {
                pruning = new ShardPruning.Parameter(numbers.getFirst(), known.keyHash);
            }
        }
        if (knownTarget == null
                || pruning == null
                || fields.size() + query.clauses().size() > MAX_TARGET_COUNT) {
            return null;
        }
        DistributedTable table = knownTarget.table;
        SingleShardRoute route =
                new SingleShardRoute(buildTemplate(statement, query, table), table.colocation(), pruning, false);
        return new Analysis(
                new StatementDescription(List.copyOf(parameterTypes), List.copyOf(fields), true),
                new Plan.Read(new Step.Routed(route, null), PlanStrategy.SINGLE_SHARD, Plan.Reuse.ALWAYS));
    }

    /** Records the fragments of a statement that the coordinator has described and the planner has planned. */
    public void addFragments(Statement statement, PlanCache.Key key, StatementDescription description, Plan plan) {
        if (!(plan instanceof Plan.Read read
                && read.reuse() == Plan.Reuse.ALWAYS
                && read.step() instanceof Step.Routed routed
                && routed.route().pruning() instanceof ShardPruning.Parameter pruning)) {
            return;
        }
        KeyQuery query = KeyQueryParser.parse(statement);
        SqlTemplate template = routed.route().template();
        DistributedTable table = template.getTables().findFirst().orElse(null);
        if (query == null
                || table == null
                || countParameters(query, key) == 0
                || !template.render(SqlTemplate.Part::sql)
                        .equals(buildTemplate(statement, query, table).render(SqlTemplate.Part::sql))) {
            return;
        }
        // Any other name is a whole row, a system column or a call, and may mean something else beside another alias.
        Set<String> columnNames =
                new HashSet<>(table.columns().stream().map(Column::name).toList());
        int fieldCount = query.targets().stream()
                .mapToInt(target -> countFields(target, table))
                .sum();
        if (!columnNames.containsAll(query.columnNames())
                || fieldCount != description.fields().size()) {
            return;
        }
        int fieldIndex = 0;
        for (KeyQuery.Target target : query.targets()) {
            int end = fieldIndex + countFields(target, table);
            targets.put(
                    createKey(query, key, target.shape(), List.of()),
                    new KnownTarget(table, List.copyOf(description.fields().subList(fieldIndex, end))));
            fieldIndex = end;
        }
        for (KeyQuery.Clause clause : query.clauses()) {
            List<Integer> numbers = clause.parameterNumbers();
            clauses.put(
                    createKey(query, key, clause.shape(), numbers),
                    new KnownClause(
                            numbers.stream()
                                    .map(number -> description.parameterTypes().get(number - 1))
                                    .toList(),
                            numbers.equals(List.of(pruning.number())) ? pruning.hash() : null));
        }
    }

    private static int countFields(KeyQuery.Target target, DistributedTable table) {
        return target.outputName() == null ? table.columns().size() : 1;
    }

    /**
     * Returns 0 unless every value is a parameter, and each parameter occurs exactly once. The type that one fragment infers
     * would otherwise affect another.
     */
    private static int countParameters(KeyQuery query, PlanCache.Key key) {
        int count = 0;
        for (KeyQuery.Clause clause : query.clauses()) {
            count += clause.parameterNumbers().size();
        }
        BitSet seenNumbers = new BitSet();
        for (KeyQuery.Clause clause : query.clauses()) {
            for (int number : clause.parameterNumbers()) {
                if (number < 1 || number > count || seenNumbers.get(number)) {
                    return 0;
                }
                seenNumbers.set(number);
            }
        }
        return query.literalIndexes().isEmpty() && key.types().length <= count ? count : 0;
    }

    private static FragmentKey createKey(
            KeyQuery query, PlanCache.Key key, String shape, List<Integer> parameterNumbers) {
        List<Integer> declaredTypes = new ArrayList<>(parameterNumbers.size());
        for (int number : parameterNumbers) {
            declaredTypes.add(number <= key.types().length ? key.types()[number - 1] : 0);
        }
        return new FragmentKey(key.user(), key.settings(), query.tableName(), shape, declaredTypes);
    }

    private static SqlTemplate buildTemplate(Statement statement, KeyQuery query, DistributedTable table) {
        List<SqlTemplate.Part> parts = new ArrayList<>();
        String text = statement.text();
        int position = 0;
        for (Token token : statement.tokens()) {
            boolean isTable = token.start() == query.tableSpan().start();
            if (isTable || token.kind() == Token.Kind.PARAMETER) {
                parts.add(new SqlTemplate.Text(text.substring(position, token.start())));
                parts.add(isTable ? new SqlTemplate.Table(table) : new SqlTemplate.Parameter(token.parameterNumber()));
                position = isTable ? query.tableSpan().end() : token.end();
            }
        }
        parts.add(new SqlTemplate.Text(text.substring(position)));
        return new SqlTemplate(parts);
    }
}

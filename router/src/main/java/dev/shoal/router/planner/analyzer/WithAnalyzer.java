package dev.shoal.router.planner.analyzer;

import static java.util.Objects.requireNonNull;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.With;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.TypeParser;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Analyzes one WITH clause. A recursive one may refer forwards, so each CTE is analyzed when it is first needed. */
final class WithAnalyzer {
    private final QueryAnalyzer analyzer;
    private final Query.With with;
    private final List<With.Cte> analyzed = new ArrayList<>();

    WithAnalyzer(QueryAnalyzer analyzer, Query.With with) {
        this.analyzer = analyzer;
        this.with = with;
    }

    QueryAnalyzer.AnalyzedWith analyze(NameScope outer) {
        List<Definition> definitions = new ArrayList<>();
        NameScope scope = outer;
        for (Query.Cte cte : with.ctes()) {
            if (cte.body() instanceof Query query) {
                definitions.add(new Definition(cte, query, scope));
                scope = scope.withCte(cte.name(), definitions.getLast()::reference);
            }
        }
        for (Definition definition : definitions) {
            definition.scope = with.recursive() ? scope : definition.scope;
        }
        definitions.forEach(Definition::analyzeOnce);
        return new QueryAnalyzer.AnalyzedWith(scope, with.recursive(), List.copyOf(analyzed));
    }

    /** The definition of a view has the marks of CYCLE as {@code 'Y'::text}, where the grammar takes only {@code text 'Y'}. */
    private String spellSearchAndCycle(Span clauses) {
        StringJoiner sql = new StringJoiner(" ");
        TokenStream tokens = TokenStream.of(new Statement("", analyzer.source.getTokens(clauses), 0));
        while (!tokens.atEnd()) {
            String token = analyzer.source.getText(Span.of(tokens.next()));
            sql.add(
                    tokens.accept("::")
                            ? analyzer.source.getText(
                                            TypeParser.parseTypeName(tokens).span()) + " " + token
                            : token);
        }
        return sql.toString();
    }

    private final class Definition {
        private final Query.Cte cte;
        private final Query query;
        private final With.CteId id;
        private NameScope scope;
        private boolean started;
        private With.@Nullable Cte finished;

        /** What gives the CTE its column names and types: its query, or the non-recursive term while that is analyzed. */
        private @Nullable AnalyzedQuery shape;

        Definition(Query.Cte cte, Query query, NameScope scope) {
            this.cte = cte;
            this.query = query;
            this.id = new With.CteId(cte.name());
            this.scope = scope;
        }

        void analyzeOnce() {
            if (started) {
                return;
            }
            started = true;
            AnalyzedQuery definition = isUnion()
                    ? analyzeUnion()
                    : analyzer.analyzeQuery(query, scope).castUntypedOutputsToText();
            shape = definition;
            finished = new With.Cte(
                    id,
                    definition.operator(),
                    cte.materialization(),
                    getNames(definition),
                    cte.searchAndCycle() == null ? "" : spellSearchAndCycle(cte.searchAndCycle()));
            analyzed.add(finished);
        }

        /** Only such a query can be recursive. */
        private boolean isUnion() {
            return with.recursive()
                    && query.body() instanceof Query.SetOperation
                    && query.order().isEmpty()
                    && query.paging().equals(Query.Paging.NONE);
        }

        private AnalyzedQuery analyzeUnion() {
            Query.SetOperation union = (Query.SetOperation) query.body();
            QueryAnalyzer.AnalyzedWith inner = analyzer.analyzeWith(query.with(), scope);
            List<AnalyzedQuery> branches = new ArrayList<>();
            for (Query branch : union.children()) {
                if (branches.size() == union.children().size() - 1) {
                    AnalyzedQuery initial = branches.size() == 1
                            ? branches.getFirst().castUntypedOutputsToText()
                            : analyzer.combineBranches(union, branches);
                    shape = new AnalyzedQuery(inner.wrap(initial.operator()), initial.names());
                }
                branches.add(analyzer.analyzeQuery(branch, inner.scope()));
            }
            AnalyzedQuery combined = analyzer.combineBranches(union, branches);
            return new AnalyzedQuery(inner.wrap(combined.operator()), combined.names());
        }

        private List<String> getNames(AnalyzedQuery definition) {
            return Operators.concat(
                    cte.columns(),
                    definition.names().stream().skip(cte.columns().size()).toList());
        }

        AnalyzedQuery reference() {
            analyzeOnce();
            AnalyzedQuery definition = requireNonNull(shape);
            List<String> names = getNames(definition);
            List<ColumnId> sources = definition.operator().outputs();
            List<ColumnId> outputs = new ArrayList<>();
            for (int i = 0; i < sources.size(); i++) {
                outputs.add(ColumnId.createFor(names.get(i), sources.get(i).toScalar()));
                analyzer.types.addProducer(outputs.getLast(), sources.get(i).toScalar(), definition.operator());
            }
            if (finished == null || cte.addedColumns().isEmpty()) {
                return new AnalyzedQuery(new CteScan(id, outputs), names);
            }
            cte.addedColumns().forEach(name -> outputs.add(ColumnId.createUntyped(name)));
            CteScan scan = new CteScan(id, outputs);
            analyzer.types.addProducer(new With(true, List.of(finished), scan));
            return new AnalyzedQuery(scan, Operators.concat(names, cte.addedColumns()));
        }
    }
}

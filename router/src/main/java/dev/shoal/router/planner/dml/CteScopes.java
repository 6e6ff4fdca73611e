package dev.shoal.router.planner.dml;

import dev.shoal.router.planner.analyzer.AnalyzedFrom;
import dev.shoal.router.planner.analyzer.AnalyzedQuery;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.NamedValue;
import dev.shoal.router.planner.analyzer.Namespace;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Binds the CTEs of a statement that writes. Each reference gets a tree of its own, so no tree has a WITH at its root. */
final class CteScopes {
    private final QueryAnalyzer analyzer;
    private final Binder binder;

    /** How a reference to a CTE is bound. */
    interface Binder {
        /** @param scope what the write can read */
        AnalyzedQuery bindWrite(Query.Cte cte, WriteStatement write, NameScope scope);

        /** @param definition analyzes the CTE anew at each call */
        AnalyzedQuery bindQuery(Query.Cte cte, Supplier<AnalyzedQuery> definition);
    }

    CteScopes(QueryAnalyzer analyzer, Binder binder) {
        this.analyzer = analyzer;
        this.binder = binder;
    }

    /** Returns {@code outer} with the CTEs of {@code with}, none of which is analyzed until it is referenced. */
    NameScope enter(Query.@Nullable With with, NameScope outer) {
        return with == null ? outer : enterFirst(with, with.ctes().size(), outer);
    }

    /** The scope of the body of {@code cte}, a member of {@code with}. */
    NameScope enterDefinition(Query.With with, Query.Cte cte, NameScope outer) {
        return enterFirst(
                with, with.recursive() ? with.ctes().size() : with.ctes().indexOf(cte), outer);
    }

    private NameScope enterFirst(Query.With with, int cteCount, NameScope outer) {
        NameScope scope = outer;
        for (Query.Cte cte : with.ctes().subList(0, cteCount)) {
            scope = scope.withCte(cte.name(), () -> bindReference(with, cte, enterDefinition(with, cte, outer)));
        }
        return scope;
    }

    private AnalyzedQuery bindReference(Query.With with, Query.Cte cte, NameScope scope) {
        if (!(cte.body() instanceof WriteStatement write)) {
            return binder.bindQuery(cte, () -> analyzeDefinition(with, cte, scope));
        }
        AnalyzedQuery returned = binder.bindWrite(cte, write, scope);
        return new AnalyzedQuery(
                returned.operator(),
                Operators.concat(
                        cte.columns(),
                        returned.names().stream().skip(cte.columns().size()).toList()));
    }

    /** Analyzes {@code WITH cte TABLE cte}. */
    private AnalyzedQuery analyzeDefinition(Query.With with, Query.Cte cte, NameScope scope) {
        QueryAnalyzer.AnalyzedWith analyzed =
                analyzer.analyzeWith(new Query.With(with.span(), with.recursive(), List.of(cte)), scope);
        FromItem reference = new FromItem.Table(cte.span(), cte.span(), List.of(cte.name()), false, null, null);
        AnalyzedFrom scan = analyzer.analyzeFrom(List.of(reference), analyzed.scope(), Namespace.EMPTY);
        return new AnalyzedQuery(
                analyzed.wrap(scan.operator()),
                scan.namespace().columns().stream().map(NamedValue::name).toList());
    }
}

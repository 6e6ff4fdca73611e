package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnPruner;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.List;
import java.util.Optional;

/** Inlines CTEs, removes unused columns, and moves conditions towards the scans. */
public final class Normalizer {
    private static final List<Rule> CTE_RULES = List.of(new InlineCte());
    private static final List<Rule> FILTER_RULES = List.of(
            new MergeFilters(),
            new ReduceOuterJoin(),
            new PushFilterIntoJoin(),
            new PushJoinCondition(),
            new PushFilterThroughUnary(),
            new PushFilterThroughBarrier(),
            new PushFilterThroughUnion());
    private static final List<Rule> JOIN_RULES = List.of(new PullUpJoinCondition(), new MergeFilters());

    private final PropertyDeriver properties;

    public Normalizer(PropertyDeriver properties) {
        this.properties = properties;
    }

    public Operator normalize(Operator root) {
        Operator pruned = ColumnPruner.prune(rewriteBottomUp(root, CTE_RULES));
        Operator pushed = rewriteTopDown(rewriteBottomUp(pruned, JOIN_RULES), FILTER_RULES);
        return rewriteBottomUp(pushed, List.of(new SeparateCorrelatedConjuncts()));
    }

    private Operator rewriteBottomUp(Operator root, List<Rule> rules) {
        return Operators.rewriteBottomUp(root, operator -> applyAll(operator, rules));
    }

    private Operator rewriteTopDown(Operator root, List<Rule> rules) {
        return Operators.mapChildren(applyAll(root, rules), child -> rewriteTopDown(child, rules));
    }

    private Operator applyAll(Operator operator, List<Rule> rules) {
        for (Rule rule : rules) {
            Optional<Operator> rewritten = rule.apply(operator, properties);
            if (rewritten.isPresent()) {
                return applyAll(rewritten.get(), rules);
            }
        }
        return operator;
    }
}

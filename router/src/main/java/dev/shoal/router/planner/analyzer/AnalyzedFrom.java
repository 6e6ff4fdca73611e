package dev.shoal.router.planner.analyzer;

import dev.shoal.router.planner.operator.Operator;

/** FROM items as an operator tree, with the names that they make visible. */
public record AnalyzedFrom(Operator operator, Namespace namespace) {}

/**
 * Rewrites of the operator tree, one to a file. {@link dev.shoal.router.planner.rule.Normalizer} applies those that are
 * always beneficial. {@link dev.shoal.router.planner.rule.DistributionRule}s apply to an operator that the shards cannot
 * evaluate as it stands.
 */
@NullMarked
package dev.shoal.router.planner.rule;

import org.jspecify.annotations.NullMarked;

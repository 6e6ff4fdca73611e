/** Renders a plan as a tree of operators, for EXPLAIN and for the golden plans. */
@NullMarked
package dev.shoal.router.planner.explain;

import org.jspecify.annotations.NullMarked;

/**
 * The immutable operator tree and its scalar expressions. Each column is defined once in a tree, and an operator that
 * passes a column on keeps its {@link dev.shoal.router.planner.operator.ColumnId}. It does no I/O.
 */
@NullMarked
package dev.shoal.router.planner.operator;

import org.jspecify.annotations.NullMarked;

/** Generates the SQL of one fragment of an operator tree, and has the coordinator infer types from such SQL. */
@NullMarked
package dev.shoal.router.planner.sqlgen;

import org.jspecify.annotations.NullMarked;

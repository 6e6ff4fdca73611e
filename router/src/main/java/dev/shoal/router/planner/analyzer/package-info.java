/** Resolves the names in a syntax tree, and builds its operator tree. */
@NullMarked
package dev.shoal.router.planner.analyzer;

import org.jspecify.annotations.NullMarked;

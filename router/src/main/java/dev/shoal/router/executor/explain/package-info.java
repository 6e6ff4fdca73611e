/** Renders plans for EXPLAIN. */
@NullMarked
package dev.shoal.router.executor.explain;

import org.jspecify.annotations.NullMarked;

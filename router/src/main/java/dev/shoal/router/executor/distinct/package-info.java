/** Runs {@code count(DISTINCT)}: sends the shards' tasks, and turns their sketches or packed values into counts. */
@NullMarked
package dev.shoal.router.executor.distinct;

import org.jspecify.annotations.NullMarked;

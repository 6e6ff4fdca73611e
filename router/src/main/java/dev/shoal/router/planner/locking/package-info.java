/** Plans the locking clauses whose rows, or whose order of locks, the shards could not get right on their own. */
@NullMarked
package dev.shoal.router.planner.locking;

import org.jspecify.annotations.NullMarked;

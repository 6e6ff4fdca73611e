/** Moves and splits shards while they are in use, following the jobs in the catalog. */
@NullMarked
package dev.shoal.router.admin.rebalance;

import org.jspecify.annotations.NullMarked;

/** Plans INSERT, UPDATE, DELETE and MERGE: where rows change, and how new or moved rows find their shard. */
@NullMarked
package dev.shoal.router.planner.dml;

import org.jspecify.annotations.NullMarked;

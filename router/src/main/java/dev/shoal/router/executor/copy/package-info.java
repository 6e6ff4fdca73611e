/**
 * COPY in and out of distributed and reference tables. The coordinator validates the statement and the shards parse the
 * values; Java only finds where rows end and which shard each belongs to.
 */
@NullMarked
package dev.shoal.router.executor.copy;

import org.jspecify.annotations.NullMarked;

/**
 * Counts distinct values from what shards send: HyperLogLog sketches, or the packed values themselves. It knows bytes
 * and hashes but no SQL, and does no I/O of its own.
 */
@NullMarked
package dev.shoal.hll;

import org.jspecify.annotations.NullMarked;

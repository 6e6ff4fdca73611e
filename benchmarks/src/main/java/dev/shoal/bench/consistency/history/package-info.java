/** A recorded history of transactions, and its check against PostgreSQL's isolation levels. It does no I/O. */
@NullMarked
package dev.shoal.bench.consistency.history;

import org.jspecify.annotations.NullMarked;

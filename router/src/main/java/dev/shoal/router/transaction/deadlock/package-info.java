/** Detects the deadlocks that no single server can see. */
@NullMarked
package dev.shoal.router.transaction.deadlock;

import org.jspecify.annotations.NullMarked;

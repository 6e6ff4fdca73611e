/** The value of {@code now()} for transactions that do not use the coordinator. */
@NullMarked
package dev.shoal.router.transaction.clock;

import org.jspecify.annotations.NullMarked;

/** The locks on each worker that order commits against snapshots. It sees connections, but not transactions. */
@NullMarked
package dev.shoal.router.transaction.barrier;

import org.jspecify.annotations.NullMarked;

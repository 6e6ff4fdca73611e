/**
 * One transaction over several servers: participants, savepoints, snapshots, commit, recovery and cancellation. It
 * borrows backends and knows the nodes, but not what the statements mean.
 */
@NullMarked
package dev.shoal.router.transaction;

import org.jspecify.annotations.NullMarked;

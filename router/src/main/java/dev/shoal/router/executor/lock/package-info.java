/** Takes row locks across nodes as one PostgreSQL would, and detects the rows that moved during a lock wait. */
@NullMarked
package dev.shoal.router.executor.lock;

import org.jspecify.annotations.NullMarked;

/** Pools of connections for each role and node, on HikariCP. */
@NullMarked
package dev.shoal.router.backend.pool;

import org.jspecify.annotations.NullMarked;

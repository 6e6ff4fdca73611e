/**
 * Enforces the unique keys and foreign keys that span shards, from the changes that triggers queue on each node. The SQL
 * side is under {@code constraints/} in the catalog's resources. Reaches the servers only through {@code Execution}.
 */
@NullMarked
package dev.shoal.router.executor.constraint;

import org.jspecify.annotations.NullMarked;

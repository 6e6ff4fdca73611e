/** Proves that a routine or a trigger stays in one shard group, and runs it on that group's worker. */
@NullMarked
package dev.shoal.router.routine.delegation;

import org.jspecify.annotations.NullMarked;

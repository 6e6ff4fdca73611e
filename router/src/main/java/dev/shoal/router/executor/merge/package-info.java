/** Merges the sorted results of tasks in the router. */
@NullMarked
package dev.shoal.router.executor.merge;

import org.jspecify.annotations.NullMarked;

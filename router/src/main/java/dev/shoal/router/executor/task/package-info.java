/** Schedules tasks on worker connections, with the snapshots and the catalog checks that they need. */
@NullMarked
package dev.shoal.router.executor.task;

import org.jspecify.annotations.NullMarked;

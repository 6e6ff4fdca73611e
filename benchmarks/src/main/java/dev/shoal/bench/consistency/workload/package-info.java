/** The transactions that the consistency benchmark runs, each workload with its own tables and checks. */
@NullMarked
package dev.shoal.bench.consistency.workload;

import org.jspecify.annotations.NullMarked;

/** The mixed workload of the load benchmark. */
@NullMarked
package dev.shoal.bench.load;

import org.jspecify.annotations.NullMarked;

/** What the benchmarks share: servers, data that is loaded once, and timing side by side. */
@NullMarked
package dev.shoal.bench.harness;

import org.jspecify.annotations.NullMarked;

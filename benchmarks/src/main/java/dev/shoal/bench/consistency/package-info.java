/** Runs concurrent clients and injects faults, for the consistency benchmark. */
@NullMarked
package dev.shoal.bench.consistency;

import org.jspecify.annotations.NullMarked;

/** Real PostgreSQL and router processes on this machine, for the commands, the benchmarks and the tests. */
@NullMarked
package dev.shoal.local;

import org.jspecify.annotations.NullMarked;

/** An ordinary JDBC client of Shoal or of PostgreSQL, for the commands, the benchmarks and the tests. */
@NullMarked
package dev.shoal.local.client;

import org.jspecify.annotations.NullMarked;

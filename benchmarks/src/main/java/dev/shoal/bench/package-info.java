/** The benchmarks. Each one is an ordinary client of real servers, and checks the results that it times. */
@NullMarked
package dev.shoal.bench;

import org.jspecify.annotations.NullMarked;

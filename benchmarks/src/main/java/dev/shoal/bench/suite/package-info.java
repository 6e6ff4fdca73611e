/** The data and the statements of the comparisons. */
@NullMarked
package dev.shoal.bench.suite;

import org.jspecify.annotations.NullMarked;

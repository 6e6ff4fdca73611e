/** Values, types and conversions, and the context through which routines run SQL. */
@NullMarked
package dev.shoal.router.routine.runtime;

import org.jspecify.annotations.NullMarked;

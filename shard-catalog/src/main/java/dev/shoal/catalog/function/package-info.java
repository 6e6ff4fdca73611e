/** The properties and side effects of the database's functions, which decide where a call may be evaluated. */
@NullMarked
package dev.shoal.catalog.function;

import org.jspecify.annotations.NullMarked;

/** Executes a statement that calls interpreted routines, by replacing each call with its result. */
@NullMarked
package dev.shoal.router.routine.query;

import org.jspecify.annotations.NullMarked;

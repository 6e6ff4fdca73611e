/** Runs in the router the functions, procedures, DO blocks and triggers that reach distributed tables. */
@NullMarked
package dev.shoal.router.routine;

import org.jspecify.annotations.NullMarked;

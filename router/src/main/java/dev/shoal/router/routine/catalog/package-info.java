/** Which routines need the router, and what they may do, judged from their source. It runs no user code. */
@NullMarked
package dev.shoal.router.routine.catalog;

import org.jspecify.annotations.NullMarked;

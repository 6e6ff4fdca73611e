/** Decides where each operator runs, and adds the exchanges that bring its input there. */
@NullMarked
package dev.shoal.router.planner.distribution;

import org.jspecify.annotations.NullMarked;

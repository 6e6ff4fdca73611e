/** The entry points for planning queries, whether they are statements of their own or parts of a write. */
@NullMarked
package dev.shoal.router.planner.query;

import org.jspecify.annotations.NullMarked;

/** Cuts a planned operator tree at its exchanges, and makes a step of each fragment, with its SQL and its shard pruning. */
@NullMarked
package dev.shoal.router.planner.fragment;

import org.jspecify.annotations.NullMarked;

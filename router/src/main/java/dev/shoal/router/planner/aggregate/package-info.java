/** The partial and final forms of aggregates, distinct counts included. */
@NullMarked
package dev.shoal.router.planner.aggregate;

import org.jspecify.annotations.NullMarked;

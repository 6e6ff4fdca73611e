/** The entry point for running a plan. It joins the executors of all kinds of steps. */
@NullMarked
package dev.shoal.router.executor.plan;

import org.jspecify.annotations.NullMarked;

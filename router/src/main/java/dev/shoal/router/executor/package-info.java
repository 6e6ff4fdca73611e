/** Runs a plan's steps within a transaction. */
@NullMarked
package dev.shoal.router.executor;

import org.jspecify.annotations.NullMarked;

/** Finds the calls and relations in a statement's tokens, and resolves each call to a routine. */
@NullMarked
package dev.shoal.router.routine.call;

import org.jspecify.annotations.NullMarked;

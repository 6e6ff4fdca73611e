/** Decides which triggers the router fires, and fires them: BEFORE triggers ahead of each write, and AFTER triggers from captured rows. */
@NullMarked
package dev.shoal.router.routine.trigger;

import org.jspecify.annotations.NullMarked;

/** Dispatches a statement to the code that runs its type, and runs SET and transaction commands. */
@NullMarked
package dev.shoal.router.session.command;

import org.jspecify.annotations.NullMarked;

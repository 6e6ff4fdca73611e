/** The {@code shoal} command. Nothing in the engine or the driver depends on it. */
@NullMarked
package dev.shoal.cli;

import org.jspecify.annotations.NullMarked;

/** {@code shoal status} and {@code shoal check}. They read each server directly, past every router, and change nothing. */
@NullMarked
package dev.shoal.cli.inspect;

import org.jspecify.annotations.NullMarked;

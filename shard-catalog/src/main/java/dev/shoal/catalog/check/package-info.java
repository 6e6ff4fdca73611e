/** Compares the workers' definitions with the coordinator's. It only reads. */
@NullMarked
package dev.shoal.catalog.check;

import org.jspecify.annotations.NullMarked;

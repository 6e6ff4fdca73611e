/** Runs the plans of INSERT, UPDATE, DELETE and MERGE. */
@NullMarked
package dev.shoal.router.executor.dml;

import org.jspecify.annotations.NullMarked;

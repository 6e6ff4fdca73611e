/** What every module shares: errors with their SQLSTATE, and the quoting of identifiers and literals. */
@NullMarked
package dev.shoal.sql;

import org.jspecify.annotations.NullMarked;

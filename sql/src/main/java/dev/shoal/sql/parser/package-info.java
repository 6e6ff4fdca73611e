/** Builds the syntax tree from tokens. It knows nothing of the catalog, and does no I/O. */
@NullMarked
package dev.shoal.sql.parser;

import org.jspecify.annotations.NullMarked;

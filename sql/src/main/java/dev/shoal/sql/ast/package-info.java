/**
 * The typed syntax tree. Each node has a source span, because SQL is spliced from the user's text and never deparsed.
 */
@NullMarked
package dev.shoal.sql.ast;

import org.jspecify.annotations.NullMarked;

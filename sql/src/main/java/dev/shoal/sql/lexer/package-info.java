/** Splits SQL text into statements and tokens by PostgreSQL's rules. It knows no grammar and does no I/O. */
@NullMarked
package dev.shoal.sql.lexer;

import org.jspecify.annotations.NullMarked;

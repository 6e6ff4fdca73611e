/** The syntax tree of a whole statement. Each span is an offset range in the text of the statement that was parsed. */
@NullMarked
package dev.shoal.sql.ast.statement;

import org.jspecify.annotations.NullMarked;

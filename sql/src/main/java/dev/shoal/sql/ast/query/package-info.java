/** The syntax tree of queries and expressions. {@link dev.shoal.sql.ast.query.SyntaxNode} walks any part of it. */
@NullMarked
package dev.shoal.sql.ast.query;

import org.jspecify.annotations.NullMarked;

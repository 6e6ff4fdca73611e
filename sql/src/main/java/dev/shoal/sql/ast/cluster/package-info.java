/** Statements about whole databases and about Shoal itself. */
@NullMarked
package dev.shoal.sql.ast.cluster;

import org.jspecify.annotations.NullMarked;

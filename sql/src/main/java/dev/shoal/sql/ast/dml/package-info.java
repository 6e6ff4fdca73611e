/** The syntax tree of INSERT, UPDATE, DELETE and MERGE, as PostgreSQL 15 to 18 accept them. */
@NullMarked
package dev.shoal.sql.ast.dml;

import org.jspecify.annotations.NullMarked;

/** Parses a statement of PostgreSQL 15 to 18 as far as the router must understand it. */
@NullMarked
package dev.shoal.sql.parser.statement;

import org.jspecify.annotations.NullMarked;

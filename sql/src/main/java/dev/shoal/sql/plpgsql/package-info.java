/**
 * Parses PL/pgSQL into control flow whose leaves are SQL text. It knows no types and does no I/O, so it leaves the
 * checks that need the catalog to PostgreSQL's own compiler.
 */
@NullMarked
package dev.shoal.sql.plpgsql;

import org.jspecify.annotations.NullMarked;

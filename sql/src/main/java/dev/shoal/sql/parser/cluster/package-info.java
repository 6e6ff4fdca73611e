/** Parses statements about whole databases and about Shoal itself. */
@NullMarked
package dev.shoal.sql.parser.cluster;

import org.jspecify.annotations.NullMarked;

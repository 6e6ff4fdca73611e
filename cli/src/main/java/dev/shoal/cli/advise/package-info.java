/** {@code shoal advise}: proposes how to distribute the tables of an existing database. It only reads system catalogs. */
@NullMarked
package dev.shoal.cli.advise;

import org.jspecify.annotations.NullMarked;

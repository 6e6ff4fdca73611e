/** Describes the unique keys and foreign keys that span shards. Values only: imports nothing of the catalog. */
@NullMarked
package dev.shoal.catalog.constraint;

import org.jspecify.annotations.NullMarked;

/**
 * PostgreSQL's hash functions, computed from wire values. They decide a row's shard, so their results never change.
 */
@NullMarked
package dev.shoal.catalog.hash;

import org.jspecify.annotations.NullMarked;

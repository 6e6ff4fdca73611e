/**
 * The immutable model of what the cluster stores and where. It reaches servers only through {@link
 * dev.shoal.catalog.SqlConnection}.
 */
@NullMarked
package dev.shoal.catalog;

import org.jspecify.annotations.NullMarked;

/** Installs and migrates the catalog in the coordinator's schema {@code shoal}, and reads snapshots of it. */
@NullMarked
package dev.shoal.catalog.loader;

import org.jspecify.annotations.NullMarked;

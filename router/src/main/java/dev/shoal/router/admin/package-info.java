/** Runs the requests that the catalog's cluster management functions make of the router. */
@NullMarked
package dev.shoal.router.admin;

import org.jspecify.annotations.NullMarked;

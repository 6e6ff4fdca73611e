/** What the sessions of one process share: the catalog cache, each role's pools, and the background tasks. */
@NullMarked
package dev.shoal.router.runtime;

import org.jspecify.annotations.NullMarked;

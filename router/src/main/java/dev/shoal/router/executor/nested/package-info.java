/** The interface through which a running statement runs further SQL in its session. The session implements it. */
@NullMarked
package dev.shoal.router.executor.nested;

import org.jspecify.annotations.NullMarked;

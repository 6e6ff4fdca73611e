/** Handlers of the frontend messages of the simple and the extended query protocol. */
@NullMarked
package dev.shoal.router.session.protocol;

import org.jspecify.annotations.NullMarked;

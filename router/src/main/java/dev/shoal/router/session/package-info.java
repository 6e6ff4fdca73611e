/**
 * One client, behind either frontend. A {@link dev.shoal.router.session.Session} takes protocol messages and writes the
 * responses. It touches no client socket.
 */
@NullMarked
package dev.shoal.router.session;

import org.jspecify.annotations.NullMarked;

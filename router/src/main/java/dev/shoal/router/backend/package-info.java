/**
 * Connections to the servers. pgjdbc connects, authenticates and does TLS; {@link dev.shoal.router.backend.Pipeline}
 * then speaks the protocol itself. Nothing here knows of transactions or shards.
 */
@NullMarked
package dev.shoal.router.backend;

import org.jspecify.annotations.NullMarked;

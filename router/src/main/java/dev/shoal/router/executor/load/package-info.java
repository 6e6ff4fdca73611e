/** Streams rows to their shards by COPY, in bounded memory. */
@NullMarked
package dev.shoal.router.executor.load;

import org.jspecify.annotations.NullMarked;

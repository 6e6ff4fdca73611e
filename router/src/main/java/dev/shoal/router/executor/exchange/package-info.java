/** Encodes intermediate results for the node that reads them. */
@NullMarked
package dev.shoal.router.executor.exchange;

import org.jspecify.annotations.NullMarked;

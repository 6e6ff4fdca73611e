/** Transfers between shards while routers and servers are killed, checked against a ledger. */
@NullMarked
package dev.shoal.bench.transfers;

import org.jspecify.annotations.NullMarked;

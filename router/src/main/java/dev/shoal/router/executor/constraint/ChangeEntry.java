package dev.shoal.router.executor.constraint;

import org.jspecify.annotations.Nullable;

/**
 * One captured change.
 *
 * @param hash selects the shard group that processes it
 * @param payload text in the server's encoding
 * @param signature proves the capture to a function that runs with its owner's privileges; null if the role needs no proof
 */
@SuppressWarnings("ArrayRecordComponent") // Compared by identity only.
public record ChangeEntry(int hash, byte[] payload, byte @Nullable [] signature) {}

package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import java.util.HexFormat;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The identifier of a two-phase commit: {@code shoal_}, 32 characters, an underscore, and the role that may decide it.
 * The characters are {@code n}, 7 hex digits for the deciding node, 13 for the router process and 11 for a counter.
 * Catalog version 2 used 32 hex digits, and always decided on the coordinator.
 */
public final class Gid {
    private static final String PREFIX = "shoal_n";
    private static final int NODE_END = PREFIX.length() + 7;
    private static final int ID_END = 38;
    private static final String PROCESS_ID =
            UUID.randomUUID().toString().replace("-", "").substring(19);
    private static final AtomicLong COUNTER =
            new AtomicLong((1L << 40) + ThreadLocalRandom.current().nextInt(1 << 28));
    private static final Set<String> IN_PROGRESS = ConcurrentHashMap.newKeySet();

    private Gid() {}

    /** Returns a new gid, which recovery in this process leaves alone until {@link #release}. */
    static String allocate(Node decidingNode, String role) {
        String gid = PREFIX + HexFormat.of().toHexDigits(decidingNode.id(), 7) + PROCESS_ID
                + HexFormat.of().toHexDigits(COUNTER.incrementAndGet(), 11) + "_" + role;
        IN_PROGRESS.add(gid);
        return gid;
    }

    static void release(String gid) {
        IN_PROGRESS.remove(gid);
    }

    /** Whether {@code gid} has the form of either catalog version. Other prepared transactions are not Shoal's. */
    static boolean isWellFormed(String gid) {
        return gid.matches("(?s)shoal_[n0-9a-f][0-9a-f]{31}_.*");
    }

    static boolean isOfVersion2(String gid) {
        return !gid.startsWith(PREFIX);
    }

    public static int getDecidingNodeId(String gid) {
        return isWellFormed(gid) && gid.startsWith(PREFIX)
                ? HexFormat.fromHexDigits(gid, PREFIX.length(), NODE_END)
                : 0;
    }

    static boolean isFromThisProcess(String gid) {
        return gid.startsWith(PROCESS_ID, NODE_END);
    }

    static boolean isInProgress(String gid) {
        return IN_PROGRESS.contains(gid);
    }

    /** A negative number that stands for the prepared transaction where a backend has its process id. */
    public static int toProcessId(String gid) {
        return isWellFormed(gid) ? -1 - HexFormat.fromHexDigits(gid, ID_END - 7, ID_END) : 0;
    }
}

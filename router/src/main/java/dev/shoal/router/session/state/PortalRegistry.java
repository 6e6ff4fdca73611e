package dev.shoal.router.session.state;

import dev.shoal.sql.ShoalException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A session's portals by name. They end with their transaction. */
public final class PortalRegistry {
    private final Map<String, Portal> named = new HashMap<>();
    private final SessionMemoryQuota quota;
    private @Nullable Portal unnamed;

    PortalRegistry(SessionMemoryQuota quota) {
        this.quota = quota;
    }

    public @Nullable Portal find(String name) {
        return name.isEmpty() ? unnamed : named.get(name);
    }

    public void put(String name, Portal portal) {
        close(name);
        if (name.isEmpty()) {
            unnamed = portal;
        } else {
            quota.reserve(SessionMemoryQuota.estimateBytes(portal));
            named.put(name, portal);
        }
    }

    public void close(String name) {
        Portal portal = name.isEmpty() ? unnamed : named.remove(name);
        if (name.isEmpty()) {
            unnamed = null;
        } else if (portal != null) {
            quota.release(SessionMemoryQuota.estimateBytes(portal));
        }
        if (portal != null) {
            portal.close();
        }
    }

    /** Must be called before a write, which the portals that {@linkplain Portal#awaitsSnapshot await their snapshot} must not see. */
    public void invalidateAwaitingSnapshot() {
        if (named.isEmpty()) {
            return;
        }
        named.forEach((name, portal) -> {
            if (portal.awaitsSnapshot) {
                portal.deferError(ShoalException.refuse(
                        "portal \"" + name
                                + "\" locks rows or calls a volatile function, and the transaction has written since its Bind",
                        "Send its first Execute before the write."));
            }
        });
    }

    /** Returns the named portals that are open now. */
    Set<Portal> getNamedPortals() {
        return named.isEmpty() ? Set.of() : Set.copyOf(named.values());
    }

    /** Closes the named portals that were opened after {@link #getNamedPortals} returned {@code retained}. */
    void closeAllExcept(Set<Portal> retained) {
        named.entrySet().stream()
                .filter(entry -> !retained.contains(entry.getValue()))
                .map(Map.Entry::getKey)
                .toList()
                .forEach(this::close);
    }

    public void closeAll() {
        close("");
        if (!named.isEmpty()) {
            List.copyOf(named.keySet()).forEach(this::close);
        }
    }
}

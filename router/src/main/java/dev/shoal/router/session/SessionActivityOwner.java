package dev.shoal.router.session;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.monitoring.SessionActivity;
import dev.shoal.router.runtime.SessionHandle;
import dev.shoal.router.runtime.SessionRegistry;
import dev.shoal.router.session.state.SessionState;

/** A session as {@code pg_stat_activity} sees it. */
record SessionActivityOwner(SessionHandle session, SessionState state, int keyId) implements SessionActivity.Owner {
    @Override
    public int getVisiblePid() {
        int pinnedPid = state.getPinnedPid();
        return pinnedPid != 0 ? pinnedPid : keyId;
    }

    @Override
    public int getCoordinatorPid() {
        return state.participants.cancellation().backends().stream()
                .filter(backend -> backend.node().isCoordinator())
                .mapToInt(Backend::pid)
                .findFirst()
                .orElseGet(state::getPinnedPid);
    }

    @Override
    public void signal(boolean terminates) {
        SessionRegistry.signal(session, terminates);
    }
}

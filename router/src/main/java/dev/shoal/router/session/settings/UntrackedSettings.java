package dev.shoal.router.session.settings;

import dev.shoal.router.backend.Settings;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;

/** What is known about the part of a session's state that exists on the coordinator but is missing from {@link SessionSettings}. */
public final class UntrackedSettings {
    /** The custom settings that the coordinator has reported as undefined since code last ran that could define them. */
    private final Set<String> undefinedNames = new HashSet<>();

    private boolean hasComputedNames;
    private boolean hasHllDefaults;
    private boolean randomSeeded;

    /** Returns whether the coordinator must be asked for the value of the custom setting {@code name}. */
    public boolean isUnknown(String name, Settings settings) {
        return !settings.getCustomNames().contains(name) && !undefinedNames.contains(name);
    }

    /** Records that {@code names} were read from the coordinator, so that those not in the session's settings are undefined. */
    public void markRead(Collection<String> names) {
        undefinedNames.addAll(names);
    }

    public void invalidate() {
        undefinedNames.clear();
    }

    /** Returns whether the session may have custom settings whose names the router does not know. */
    public boolean hasComputedNames() {
        return hasComputedNames;
    }

    public void markComputedNames() {
        hasComputedNames = true;
    }

    /** Returns whether the hll extension has other defaults on the coordinator than on the workers. */
    public boolean hasHllDefaults() {
        return hasHllDefaults;
    }

    public void markHllDefaults() {
        hasHllDefaults = true;
    }

    /** Returns whether the session may have seeded the random generator, which it can do only on the coordinator. */
    public boolean isRandomSeeded() {
        return randomSeeded;
    }

    public void markRandomSeeded() {
        randomSeeded = true;
    }

    /** Must be called when the session's coordinator connection is discarded. */
    public void reset() {
        invalidate();
        hasComputedNames = false;
        hasHllDefaults = false;
        randomSeeded = false;
    }
}

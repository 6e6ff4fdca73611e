package dev.shoal.router.session.settings;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The coordinator's version of PostgreSQL. A beta or development version has {@code minor} 0. */
public record ServerRelease(int major, int minor) {
    private static final Pattern VERSION = Pattern.compile("(\\d+)(?:\\.(\\d+))?");

    /** @param serverVersion the value of the setting {@code server_version} */
    public static ServerRelease parse(String serverVersion) {
        Matcher parts = VERSION.matcher(serverVersion);
        if (!parts.lookingAt()) {
            throw new IllegalArgumentException("server_version \"" + serverVersion + "\" does not start with a number");
        }
        return new ServerRelease(
                Integer.parseInt(parts.group(1)), parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2)));
    }

    /**
     * Whether AND CHAIN keeps the characteristics of a failed transaction, and drops a READ ONLY that was set under a savepoint.
     * Up to 15.20, 16.16, 17.12 and 18.7 it does the opposite.
     */
    public boolean chainsTopLevelCharacteristics() {
        return minor
                > switch (major) {
                    case 15 -> 20;
                    case 16 -> 16;
                    case 17 -> 12;
                    default -> 7;
                };
    }
}

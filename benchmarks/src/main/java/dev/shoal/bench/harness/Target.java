package dev.shoal.bench.harness;

import dev.shoal.local.client.Login;

/**
 * A system under measurement.
 *
 * @param driver Shoal's {@code jdbc:shoal:} login. The others have one frontend, so there it equals {@code login}.
 */
public record Target(Kind kind, Login login, Login driver) {
    public enum Kind {
        SHOAL("Shoal"),
        POSTGRES("PostgreSQL"),
        PEER("peer");

        private final String label;

        Kind(String label) {
            this.label = label;
        }

        @Override
        public String toString() {
            return label;
        }
    }

    public Target(Kind kind, Login login) {
        this(kind, login, login);
    }

    public boolean isSharded() {
        return kind != Kind.POSTGRES;
    }
}

package dev.shoal.router.transaction;

import dev.shoal.router.backend.Settings;
import java.util.Objects;

/** A transaction's characteristics. The isolation level is spelled as {@code SHOW transaction_isolation} spells it. */
public record TransactionMode(String isolation, boolean readOnly, boolean deferrable) {
    public static final TransactionMode PLAIN = new TransactionMode("read committed", false, false);

    public static TransactionMode defaultOf(Settings settings) {
        return new TransactionMode(
                Objects.requireNonNullElse(settings.get("default_transaction_isolation"), "read committed"),
                settings.isOn("default_transaction_read_only"),
                settings.isOn("default_transaction_deferrable"));
    }

    /** Whether one snapshot serves the whole transaction. */
    public boolean keepsSnapshot() {
        return !isolation.startsWith("read ");
    }

    boolean isSerializable() {
        return isolation.equals("serializable");
    }

    TransactionMode readWrite() {
        return new TransactionMode(isolation, false, deferrable);
    }

    TransactionMode repeatable() {
        return new TransactionMode("repeatable read", readOnly, false);
    }

    String begin() {
        return equals(PLAIN) ? "BEGIN ISOLATION LEVEL read committed, READ WRITE, NOT DEFERRABLE" : "BEGIN " + sql();
    }

    /** The statement that makes a transaction of another mode one of this. It names only what differs. */
    public String changeFrom(TransactionMode other) {
        return "SET TRANSACTION " + (readOnly ? "READ ONLY" : "READ WRITE")
                + (isolation.equals(other.isolation) ? "" : ", ISOLATION LEVEL " + isolation)
                + (deferrable == other.deferrable ? "" : deferrable ? ", DEFERRABLE" : ", NOT DEFERRABLE");
    }

    private String sql() {
        return "ISOLATION LEVEL " + isolation + (readOnly ? ", READ ONLY" : ", READ WRITE")
                + (deferrable ? ", DEFERRABLE" : ", NOT DEFERRABLE");
    }
}

package dev.shoal.catalog;

/** A PostgreSQL server of the cluster. The coordinator has id 0. */
public record Node(int id, String host, int port) {
    public static Node coordinator(String host, int port) {
        return new Node(0, host, port);
    }

    /** From the first three columns of {@code row}: id, host and port. */
    public static Node of(Row row) {
        return new Node(row.int4(0), row.text(1), row.int4(2));
    }

    public boolean isCoordinator() {
        return id == 0;
    }

    public String address() {
        return (host.indexOf(':') < 0 ? host : "[" + host + "]") + ":" + port;
    }

    @Override
    public String toString() {
        return (isCoordinator() ? "coordinator " : "worker ") + address();
    }
}

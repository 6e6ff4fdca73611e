package dev.shoal.cli.advise;

/** Where one table should be, and why. */
sealed interface Proposal {
    String reason();

    record Distributed(Schema.Column column, String reason) implements Proposal {}

    record Reference(String reason) implements Proposal {}

    record Local(String reason) implements Proposal {}
}

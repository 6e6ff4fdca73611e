package dev.shoal.cli.advise;

import static java.util.Objects.requireNonNull;

import dev.shoal.cli.advise.Schema.ForeignKey;
import dev.shoal.cli.advise.Schema.UniqueKey;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Renders proposals as an SQL script: the calls, with everything else in comments. */
final class AdviceReport {
    private final Schema schema;
    private final Map<String, Proposal> proposals;
    private final List<String> obstacles = new ArrayList<>();
    private final List<String> globalKeys = new ArrayList<>();
    private final List<String> globalForeignKeys = new ArrayList<>();

    /** The tables whose call fails until an obstacle is removed. */
    private final Set<String> blockedTables = new HashSet<>();

    private final List<String> lines = new ArrayList<>();

    private AdviceReport(Schema schema, Map<String, Proposal> proposals) {
        this.schema = schema;
        this.proposals = proposals;
    }

    static List<String> render(Schema schema, Map<String, Proposal> proposals, List<String> tenantColumns) {
        AdviceReport report = new AdviceReport(schema, proposals);
        schema.obstacles().forEach(obstacle -> report.obstacles.add(obstacle.table() + ": " + obstacle.cause()));
        schema.uniqueKeys().forEach(report::classify);
        schema.foreignKeys().forEach(report::classify);
        return report.renderLines(tenantColumns);
    }

    private void classify(UniqueKey key) {
        if (proposals.get(key.table()) instanceof Proposal.Distributed distributed
                && !key.columns().contains(distributed.column().name())) {
            if (key.exclusion()) {
                block(
                        key.table(),
                        "exclusion constraint " + key.name() + " does not compare "
                                + distributed.column().name() + " with =; add that to it");
            } else {
                globalKeys.add(key.table() + ": " + key.name());
            }
        }
    }

    private void classify(ForeignKey key) {
        if (!crossesNodes(key)) {
            return;
        }
        globalForeignKeys.add(key.table() + ": " + key.name() + ", to " + key.parent());
        Stream.of(key.table(), key.parent())
                .distinct()
                .filter(table -> requireNonNull(schema.tables().get(table)).forcesRowSecurity())
                .forEach(table -> block(
                        table,
                        "it forces row security, and foreign key " + key.name()
                                + " crosses shards; give its owner BYPASSRLS"));
    }

    private boolean crossesNodes(ForeignKey key) {
        Proposal child = proposals.get(key.table());
        Proposal parent = proposals.get(key.parent());
        if (!(parent instanceof Proposal.Distributed(Schema.Column parentColumn, String parentReason))) {
            return child instanceof Proposal.Distributed && parent instanceof Proposal.Local;
        }
        return !(child instanceof Proposal.Distributed(Schema.Column childColumn, String childReason))
                || !requireNonNull(childColumn.hashFamily()).equals(parentColumn.hashFamily())
                || IntStream.range(0, key.columns().size())
                        .noneMatch(index -> key.columns().get(index).equals(childColumn.name())
                                && key.parentColumns().get(index).equals(parentColumn.name()));
    }

    private void block(String table, String cause) {
        blockedTables.add(table);
        obstacles.add(table + ": " + cause);
    }

    private List<String> renderLines(List<String> tenantColumns) {
        addComment("Tables: %d to distribute, %d reference tables, %d local. Tenant column: %s."
                .formatted(
                        count(Proposal.Distributed.class),
                        count(Proposal.Reference.class),
                        count(Proposal.Local.class),
                        tenantColumns.isEmpty() ? "none found" : String.join(", ", tenantColumns)));
        addSection("Obstacles", obstacles);
        addSection(
                "Unique keys without the distribution column, each a second write when its value changes", globalKeys);
        addSection("Foreign keys that may cross shards, each a check on another node", globalForeignKeys);
        addSection(
                "Tables that stay on the coordinator",
                proposals.entrySet().stream()
                        .filter(entry -> entry.getValue() instanceof Proposal.Local)
                        .map(entry -> entry.getKey() + ": " + entry.getValue().reason())
                        .toList());
        lines.add("");
        proposals.forEach((table, proposal) -> {
            switch (proposal) {
                case Proposal.Distributed distributed ->
                    addCall(
                            table,
                            proposal,
                            "create_distributed_table(" + Quote.literal(table) + ", "
                                    + Quote.literal(distributed.column().name()) + ")");
                case Proposal.Reference reference ->
                    addCall(table, proposal, "create_reference_table(" + Quote.literal(table) + ")");
                case Proposal.Local local -> {}
            }
        });
        return lines;
    }

    private long count(Class<? extends Proposal> type) {
        return proposals.values().stream().filter(type::isInstance).count();
    }

    private void addCall(String table, Proposal proposal, String call) {
        if (blockedTables.contains(table)) {
            addComment("SELECT " + call + "; -- see the obstacles");
        } else {
            lines.add("SELECT " + call + "; " + toComment(proposal.reason()));
        }
    }

    private void addSection(String title, List<String> items) {
        lines.add("");
        addComment(title + ": " + items.size());
        items.forEach(item -> addComment("  " + item));
    }

    private void addComment(String text) {
        lines.add(toComment(text));
    }

    /** A line break in a name must not end the comment. */
    private static String toComment(String text) {
        return "-- " + text.replaceAll("\\p{Cntrl}", "?");
    }
}

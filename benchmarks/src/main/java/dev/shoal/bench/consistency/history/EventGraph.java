package dev.shoal.bench.consistency.history;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Instantaneous events, each somewhere within a known interval, and which must precede which. They can be given times
 * if and only if the graph has no cycle, and no path leads to an event that ended before the path's first one started.
 */
final class EventGraph {
    private final List<Event> events = new ArrayList<>();

    /** A snapshot, the acquisition of a lock, or a commit. */
    static final class Event {
        private final TransactionRecord transaction;
        private final String name;
        private final Interval interval;
        private final List<Edge> outgoing = new ArrayList<>();
        private final List<Edge> incoming = new ArrayList<>();
        private int unvisitedPredecessorCount;
        private long earliestTime;

        /** The edge that raised {@code earliestTime} above the start of {@code interval}. */
        private @Nullable Edge criticalEdge;

        private Event(TransactionRecord transaction, String name, Interval interval) {
            this.transaction = transaction;
            this.name = name;
            this.interval = interval;
        }

        @Override
        public String toString() {
            return "T" + transaction.id() + " " + name;
        }
    }

    private record Edge(Event from, Event to, String reason) {}

    Event addEvent(TransactionRecord transaction, String name, Interval interval) {
        Event event = new Event(transaction, name, interval);
        events.add(event);
        return event;
    }

    void addEdge(Event from, Event to, String reason) {
        Edge edge = new Edge(from, to, reason);
        from.outgoing.add(edge);
        to.incoming.add(edge);
    }

    /** Returns up to {@code maxCount} violations. The edges of each are removed, so that it does not hide the next. */
    List<Anomaly> findViolations(int maxCount) {
        return Stream.generate(this::findViolation)
                .limit(maxCount)
                .takeWhile(Optional::isPresent)
                .map(Optional::orElseThrow)
                .toList();
    }

    /** Visits the events in topological order, giving each its earliest time. */
    private Optional<Anomaly> findViolation() {
        for (Event event : events) {
            event.unvisitedPredecessorCount = event.incoming.size();
            event.earliestTime = event.interval.start();
            event.criticalEdge = null;
        }
        Deque<Event> ready = events.stream()
                .filter(event -> event.incoming.isEmpty())
                .collect(Collectors.toCollection(ArrayDeque::new));
        while (!ready.isEmpty()) {
            Event event = ready.removeFirst();
            if (event.earliestTime > event.interval.end()) {
                return Optional.of(extractRealTimeViolation(event));
            }
            for (Edge edge : event.outgoing) {
                if (event.earliestTime > edge.to.earliestTime) {
                    edge.to.earliestTime = event.earliestTime;
                    edge.to.criticalEdge = edge;
                }
                if (--edge.to.unvisitedPredecessorCount == 0) {
                    ready.add(edge.to);
                }
            }
        }
        return events.stream()
                .filter(event -> event.unvisitedPredecessorCount > 0)
                .findFirst()
                .map(event -> extractViolation("dependency cycle", findShortestCycle(findEventOnCycle(event)), ""));
    }

    private static Anomaly extractRealTimeViolation(Event last) {
        List<Edge> path = new ArrayList<>();
        for (Edge edge = last.criticalEdge; edge != null; edge = edge.from.criticalEdge) {
            path.addFirst(edge);
        }
        Event first = path.getFirst().from;
        return extractViolation(
                "real-time order violation",
                path,
                "  but %s ended at %d, and %s started at %d\n"
                        .formatted(last, last.interval.end(), first, first.interval.start()));
    }

    /** Every unvisited event has an unvisited predecessor, so walking backwards reaches a cycle. */
    private static Event findEventOnCycle(Event start) {
        Set<Event> seen = new HashSet<>();
        Event event = start;
        while (seen.add(event)) {
            event = event.incoming.stream()
                    .map(Edge::from)
                    .filter(predecessor -> predecessor.unvisitedPredecessorCount > 0)
                    .findFirst()
                    .orElseThrow();
        }
        return event;
    }

    private static List<Edge> findShortestCycle(Event start) {
        Map<Event, Edge> reachedBy = new HashMap<>();
        Deque<Event> frontier = new ArrayDeque<>(List.of(start));
        while (!reachedBy.containsKey(start)) {
            for (Edge edge : frontier.removeFirst().outgoing) {
                if (reachedBy.putIfAbsent(edge.to, edge) == null) {
                    frontier.add(edge.to);
                }
            }
        }
        List<Edge> cycle = new ArrayList<>();
        for (Edge edge = reachedBy.get(start);
                edge != null;
                edge = edge.from.equals(start) ? null : reachedBy.get(edge.from)) {
            cycle.addFirst(edge);
        }
        return cycle;
    }

    private static Anomaly extractViolation(String type, List<Edge> path, String conclusion) {
        for (Edge edge : path) {
            edge.from.outgoing.removeIf(other -> other.to.equals(edge.to));
            edge.to.incoming.removeIf(other -> other.from.equals(edge.from));
        }
        String steps = path.stream()
                .map(edge -> "  %s precedes %s: %s\n".formatted(edge.from, edge.to, edge.reason))
                .collect(Collectors.joining());
        String transactions = path.stream()
                .flatMap(edge -> Stream.of(edge.from.transaction, edge.to.transaction))
                .distinct()
                .map(transaction -> "  " + transaction.describe())
                .collect(Collectors.joining("\n"));
        return new Anomaly(type, steps + conclusion + transactions);
    }
}

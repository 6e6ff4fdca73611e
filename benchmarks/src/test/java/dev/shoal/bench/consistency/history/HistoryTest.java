package dev.shoal.bench.consistency.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.bench.consistency.history.TransactionRecord.Isolation;
import dev.shoal.bench.consistency.history.TransactionRecord.Outcome;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Each history is its transactions, separated by {@code /}. A transaction is an isolation level, then statements and
 * its end, separated by {@code ;}, each with its interval. An operation is a name, a key and values.
 */
class HistoryTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            sequential            | RC; 1-2 append x 1; 3-4 commit / RC; 5-6 read x 1; 7-8 commit | x 1
            read during a commit  | RC; 1-2 append x 1; 3-8 commit / RC; 4-5 read x; 6-7 read x 1; 9-10 commit | x 1
            non-repeatable read   | RC; 3-4 append x 1; 5-6 commit / RC; 1-2 read x; 7-8 read x 1; 9-10 commit | x 1
            old snapshot          | RC; 3-4 append x 1; 5-6 commit / RR; 1-2 read y; 7-8 read x; 9-10 commit | x 1
            write skew            | RR; 1-4 read x; 5-8 append y 1; 9-12 commit / RR; 2-3 read y; 6-7 append x 2; 10-11 commit | x 2, y 1
            re-check after a wait | RC; 1-2 append x 1 + append y 2; 4-5 commit / RC; 3-6 lock x 1 + read y; 7-8 commit | x 1, y 2
            own writes            | RC; 1-2 append x 1 + insert s 2; 3-4 read x 1 + scan s 2; 5-6 abort |
            unknown, committed    | RC; 1-2 append x 1; 3-4 unknown / RC; 5-6 read x; 7-8 read x 1; 9-10 commit | x 1
            unknown, aborted      | RC; 1-2 append x 1; 3-4 unknown / RC; 5-6 read x; 7-8 commit |
            lock handed over      | RC; 1-2 advisory a; 4-7 commit / RC; 3-5 advisory a; 6-8 commit |
            lock lost in a crash  | RC; 1-2 advisory a; 7-8 abort / RC; 3-4 advisory a; 5-6 commit |
            shared locks          | RC; 1-2 share x; 7-8 commit / RC; 3-4 share x; 5-6 commit |
            """)
    void acceptsWhatPostgresAllows(String name, String transactions, String finalState) {
        assertThat(parseHistory(transactions, finalState).findAnomalies()).isEmpty();
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            lost commit       | lost write | RC; 1-2 append x 1; 3-4 commit |
            half a commit     | lost write | RC; 1-2 append x 1 + insert s 2; 3-4 unknown | x 1
            rollback ignored  | aborted write is visible | RC; 1-2 append x 1; 3-4 abort | x 1
            dirty read        | aborted write is visible | RC; 1-2 append x 1; 5-6 abort / RC; 3-4 read x 1; 7-8 commit |
            dirty scan        | aborted write is visible | RC; 1-2 insert s 1; 5-6 abort / RC; 3-4 scan s 1; 7-8 commit |
            unwritten value   | aborted write is visible | RC; 1-2 read x 7; 3-4 commit |
            applied twice     | duplicate value | RC; 1-2 append x 1; 3-4 commit | x 1 1
            row seen twice    | duplicate value | RC; 1-2 insert s 1; 3-4 commit / RC; 5-6 scan s 1 1; 7-8 commit | s 1
            own write missed  | wrong view of own writes | RC; 1-2 append x 1; 3-4 read x; 5-6 commit | x 1
            own row missed    | wrong view of own writes | RC; 1-2 insert s 1; 3-4 scan s; 5-6 commit | s 1
            diverged copies   | incompatible version order | RC; 1-2 append x 1; 3-4 commit / RC; 5-6 append x 2; 7-8 commit / RC; 9-10 read x 2; 11-12 commit | x 1 2
            fractured read    | dependency cycle | RC; 1-2 append x 1 + append y 2; 3-6 commit / RC; 4-5 read x 1 + read y; 7-8 commit | x 1, y 2
            fractured scan    | dependency cycle | RC; 1-2 insert s 1 + insert s 2; 3-6 commit / RC; 4-5 scan s 2; 7-8 commit | s 1 2
            long fork         | dependency cycle | RC; 1-2 append x 1; 5-12 commit / RC; 3-4 append y 2; 6-11 commit / RC; 7-10 read x 1 + read y; 13-14 commit / RC; 8-9 read x + read y 2; 15-16 commit | x 1, y 2
            write cycle       | dependency cycle | RC; 1-4 append x 1 + append y 2; 5-8 commit / RC; 2-6 append x 3 + append y 4; 5-9 unknown | x 1 3, y 4 2
            moving snapshot   | dependency cycle | RC; 3-4 append x 1; 5-6 commit / RR; 1-7 read x; 8-9 read x 1; 10-11 commit | x 1
            stale read        | real-time order violation | RC; 1-2 append x 1; 3-4 commit / RC; 5-6 read x; 7-8 commit | x 1
            early read        | real-time order violation | RC; 1-2 append x 1; 5-6 commit / RC; 3-4 read x 1; 7-8 commit | x 1
            vanishing commit  | real-time order violation | RC; 1-2 append x 1 + append y 2; 3-8 commit / RC; 4-5 read x 1; 6-7 read y; 9-10 commit | x 1, y 2
            late snapshot     | real-time order violation | RC; 3-4 append x 1; 5-6 commit / RR; 1-2 read y; 7-8 read x 1; 9-10 commit | x 1
            lost update       | real-time order violation | RC; 3-4 append x 1; 5-6 commit / RR; 1-2 read y; 7-8 append x 2; 9-10 commit | x 1 2
            early unlock      | real-time order violation | RC; 1-2 advisory a; 3-4 append x 1; 6-10 commit / RC; 5-7 advisory a; 8-9 read x; 11-12 commit | x 1
            two lock holders  | real-time order violation | RC; 1-2 lock x; 7-8 commit / RC; 3-4 lock x; 5-6 commit |
            row lock ignored  | real-time order violation | RC; 1-2 share x; 7-8 commit / RC; 3-4 append x 1; 5-6 commit | x 1
            """)
    void rejectsWhatPostgresForbids(String name, String expectedType, String transactions, String finalState) {
        assertThat(parseHistory(transactions, finalState).findAnomalies())
                .extracting(Anomaly::type)
                .startsWith(expectedType);
    }

    private static History parseHistory(String transactions, String finalState) {
        List<TransactionRecord> records = new ArrayList<>();
        for (String transaction : transactions.split(" / ", -1)) {
            records.add(parseTransaction(records.size() + 1, List.of(transaction.split("; ", -1))));
        }
        Map<Integer, List<Integer>> valuesByKey = new HashMap<>();
        Stream.ofNullable(finalState)
                .flatMap(text -> Arrays.stream(text.split(", ", -1)))
                .forEach(entry -> valuesByKey.put((int) entry.charAt(0), parseValues(entry, 1)));
        return new History(records, valuesByKey);
    }

    private static TransactionRecord parseTransaction(int id, List<String> parts) {
        List<StatementRecord> statements = parts.subList(1, parts.size() - 1).stream()
                .map(text -> new StatementRecord(
                        text,
                        parseInterval(text),
                        Arrays.stream(text.split(" ", 2)[1].split(" \\+ ", -1))
                                .map(HistoryTest::parseOperation)
                                .toList()))
                .toList();
        String end = parts.getLast();
        return new TransactionRecord(
                id,
                parts.getFirst().equals("RR") ? Isolation.REPEATABLE_READ : Isolation.READ_COMMITTED,
                statements,
                parseInterval(end),
                end.endsWith("commit") ? Outcome.COMMITTED : end.endsWith("abort") ? Outcome.ABORTED : Outcome.UNKNOWN);
    }

    private static Interval parseInterval(String text) {
        String[] words = text.split("[- ]", -1);
        return new Interval(Long.parseLong(words[0]), Long.parseLong(words[1]));
    }

    private static Operation parseOperation(String text) {
        String[] words = text.split(" ", -1);
        int key = words[1].charAt(0);
        List<Integer> values = parseValues(text, 2);
        return switch (words[0]) {
            case "append" -> new Operation.Append(key, values.getFirst());
            case "insert" -> new Operation.Insert(key, values.getFirst());
            case "read" -> new Operation.Read(key, values);
            case "scan" -> new Operation.Scan(key, values);
            case "lock" -> new Operation.LockingRead(key, values, true);
            case "share" -> new Operation.LockingRead(key, values, false);
            case "advisory" -> new Operation.AdvisoryLock(key);
            default -> throw new IllegalArgumentException("unknown operation: " + text);
        };
    }

    private static List<Integer> parseValues(String text, int skippedWordCount) {
        return Arrays.stream(text.split(" ", -1))
                .skip(skippedWordCount)
                .map(Integer::valueOf)
                .toList();
    }
}

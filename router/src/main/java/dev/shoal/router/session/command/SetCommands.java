package dev.shoal.router.session.command;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.function.SettingNames;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.executor.constraint.ShardConstraints;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.session.settings.SessionSettings;
import dev.shoal.router.session.settings.SessionSettings.Lifetime;
import dev.shoal.router.session.state.CapturedChangeHooks;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.SettingStatement;
import dev.shoal.sql.lexer.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** SET and RESET in all their forms. */
final class SetCommands {
    private static final List<String> MODE =
            List.of("transaction_isolation", "transaction_read_only", "transaction_deferrable");

    private static final List<String> IDENTITY = List.of(Settings.AUTHORIZATION, Settings.ROLE);

    private final StatementState state;
    private final SessionState session;
    private final SessionSettings settings;

    SetCommands(StatementState state) {
        this.state = state;
        this.session = state.session;
        this.settings = session.settings;
    }

    String execute(Statement statement, SettingStatement parsed) {
        String sql = statement.text();
        return switch (parsed) {
            case SettingStatement.SetParameter set when MODE.contains(set.name()) -> setTransaction(sql);
            case SettingStatement.SetParameter(String name, boolean local, boolean toDefault) ->
                setParameters(sql, name.equals(Settings.AUTHORIZATION) ? IDENTITY : List.of(name), local, toDefault);
            case SettingStatement.ResetAll resetAll -> {
                List<String> names = new ArrayList<>(settings.current().values().keySet());
                names.removeAll(IDENTITY);
                yield setParameters(sql, names, false, true);
            }
            case SettingStatement.SetSessionCharacteristics(boolean local) ->
                setParameters(sql, MODE.stream().map(name -> "default_" + name).toList(), local, false);
            case SettingStatement.SetTransaction setTransaction -> setTransaction(sql);
            case SettingStatement.SetConstraints constraints -> setConstraints(sql, constraints);
            case SettingStatement.SetTransactionSnapshot snapshot ->
                throw ShoalException.refuse(
                        "SET TRANSACTION SNAPSHOT is not supported, because one server's snapshot does not apply to the others",
                        "Do the work in one REPEATABLE READ transaction; run pg_dump without --jobs.");
            case SettingStatement.Show show ->
                throw new IllegalArgumentException("SHOW is forwarded to the coordinator");
        };
    }

    private String setParameters(String sql, List<String> names, boolean local, boolean toDefault) {
        if (local) {
            state.warnIfOutsideBlock("SET LOCAL");
        }
        Lifetime lifetime = local ? Lifetime.TRANSACTION : Lifetime.SESSION;
        settings.announceCustomSettings(names);
        // A value that the router may still reject needs a transaction to roll back. Any other saves the COMMIT's round
        // trip.
        boolean autocommits =
                state.isWholeTransaction() && !local && names.stream().noneMatch(SessionSettings::isValidatedByRouter);
        Backend coordinator = autocommits ? session.getCoordinator() : session.joinCoordinator();
        Response response = coordinator.queueOnce(sql);
        if (toDefault) {
            settings.queueInitialValues(coordinator, names, lifetime);
        }
        Map<String, String> values = readValues(coordinator, names);
        if (toDefault) {
            values.replaceAll(
                    (name, value) -> value.isEmpty() && SettingNames.isCustom(name) ? Settings.DEFAULT_VALUE : value);
        }
        settings.record(coordinator, values, lifetime);
        if (names.contains("seed")) {
            session.markRandomSeeded();
        }
        return response.tag();
    }

    /** SHOW, unlike a query, leaves the transaction without a snapshot. */
    private static Map<String, String> readValues(Backend coordinator, List<String> names) {
        List<Row> rows = new ArrayList<>();
        names.forEach(name ->
                coordinator.queue("SHOW " + Quote.identifier(name), DataRows.collect(rows, coordinator.charset())));
        coordinator.pipeline().finish();
        Map<String, String> values = new HashMap<>();
        for (int i = 0; i < names.size(); i++) {
            values.put(names.get(i), rows.get(i).text(0));
        }
        return values;
    }

    private String setTransaction(String sql) {
        state.warnIfOutsideBlock("SET TRANSACTION");
        return setTransactionMode(sql);
    }

    /** Runs a statement that changes the transaction's characteristics. */
    String setTransactionMode(String sql) {
        Backend coordinator = session.joinCoordinator();
        if (session.transaction.hasQueried()) {
            // A query makes the coordinator reject the changes that are too late for the workers.
            coordinator.queue("SELECT");
        }
        session.transaction.getOrBegin().prepareForModeChange();
        Response response = coordinator.queueOnce(sql);
        Map<String, String> shown = readValues(coordinator, MODE);
        session.transaction
                .getOrBegin()
                .setMode(new TransactionMode(
                        shown.getOrDefault(MODE.get(0), ""),
                        "on".equals(shown.get(MODE.get(1))),
                        "on".equals(shown.get(MODE.get(2)))));
        return response.tag();
    }

    private String setConstraints(String sql, SettingStatement.SetConstraints constraints) {
        state.warnIfOutsideBlock("SET CONSTRAINTS");
        session.transaction.beginQuery();
        CapturedChangeHooks.setConstraintMode(state, constraints.names(), constraints.deferred());
        String tag = setConstraintsOnCoordinator(sql, constraints);
        boolean isForAll = constraints.names().isEmpty();
        List<QualifiedName> names = isForAll && constraints.deferred()
                ? ShardConstraints.listNotDeferrable(session.joinCoordinator())
                : constraints.names().stream()
                        .map(name ->
                                new QualifiedName(name.size() > 1 ? name.get(name.size() - 2) : "", name.getLast()))
                        .toList();
        Transaction transaction = session.transaction.getOrBegin();
        for (Node node : session.catalog.getVersion().snapshot().nodes()) {
            Backend worker = transaction.joinUnmarked(node, AccessMode.WRITE);
            if (isForAll) {
                worker.execute(sql);
            }
            ShardConstraints.setMode(names, !isForAll && constraints.deferred(), worker);
        }
        return tag;
    }

    /** The coordinator would refuse to defer the CHECK constraint that stands for a foreign key to a distributed table. */
    private String setConstraintsOnCoordinator(String sql, SettingStatement.SetConstraints constraints) {
        GlobalConstraints global = session.catalog.getVersion().snapshot().getGlobalConstraints();
        List<String> names = constraints.names().stream()
                .filter(name -> !global.isDeferrablePlaceholder(name.getLast()))
                .map(name -> name.stream().map(Quote::identifier).collect(Collectors.joining(".")))
                .toList();
        if (!constraints.deferred() || names.size() == constraints.names().size()) {
            return session.joinCoordinator().execute(sql);
        }
        return names.isEmpty()
                ? "SET CONSTRAINTS"
                : session.joinCoordinator().execute("SET CONSTRAINTS " + String.join(", ", names) + " DEFERRED");
    }
}

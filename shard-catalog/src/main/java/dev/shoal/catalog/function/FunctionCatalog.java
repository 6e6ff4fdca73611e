package dev.shoal.catalog.function;

import dev.shoal.catalog.function.FunctionProperties.Volatility;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Every function of the database by name, with the side effects of its own code and of all that it calls. */
public final class FunctionCatalog {
    /** Built-in functions that describe the server that runs them. */
    private static final Pattern SERVER_SPECIFIC = Pattern.compile("pg_.*|has_.*_privilege|to_reg.*|reg(class|type.*)"
            + "|.*_description|format_type|oidvectortypes|version|current_query|inet_.*_(addr|port)|txid_.*|lo_.*"
            + "|.*_to_xml.*|row_security_active");

    /** The exceptions to {@link #SERVER_SPECIFIC}, and to the parallel safety marks that identify the other such functions. */
    private static final Pattern SAFE_ON_ANY_NODE = Pattern.compile("random(_normal)?|array_(sample|shuffle)|age"
            + "|pg_(sleep.*|column_size|size_.*|input_.*|has_role|lsn.*|client_encoding|trigger_depth)");

    /** Functions whose effect on the session can be read back from the coordinator. */
    private static final Pattern CHANGES_SESSION =
            Pattern.compile("set_config|set_limit|pg_(try_)?advisory_lock(_shared)?");

    /** Functions that change the state of their process, although their declaration may not show it. */
    private static final Pattern CHANGES_PROCESS = Pattern.compile("setseed|hll_set_.*|isn_weak|dblink_connect.*");

    /** Side effects that do not by themselves prevent evaluation on a worker. Actual DDL has {@link SideEffect#COORDINATOR} too. */
    private static final Set<SideEffect> HARMLESS_ON_WORKER =
            EnumSet.of(SideEffect.SCHEMA_CHANGE, SideEffect.ROLE_CHANGE);

    private final Map<String, Entry> entries = new HashMap<>();
    private final Set<String> customSettings = new HashSet<>();
    private final Set<String> referenceTables;
    private final Set<String> adminNames;
    private final boolean triggersReadClock;

    private static final class Entry {
        final Set<SideEffect> sideEffects = EnumSet.noneOf(SideEffect.class);
        final Set<String> calledFunctions = new HashSet<>();
        Volatility volatility = Volatility.IMMUTABLE;
        boolean builtIn = true;
        boolean aggregate;
        boolean window;
        boolean returnsSet;
    }

    /** @param shardTriggerFunctions the functions of the triggers on distributed tables */
    public FunctionCatalog(
            List<FunctionDefinition> functions,
            List<String> referenceTables,
            List<String> adminNames,
            List<String> shardTriggerFunctions) {
        this.referenceTables = Set.copyOf(referenceTables);
        this.adminNames = Set.copyOf(adminNames);
        functions.forEach(this::addDefinition);
        List<Entry> callers = entries.values().stream()
                .filter(entry -> !entry.calledFunctions.isEmpty())
                .toList();
        for (boolean changed = true; changed; ) {
            changed = false;
            for (Entry caller : callers) {
                changed |= caller.sideEffects.addAll(getCallSideEffects(caller.calledFunctions));
            }
        }
        triggersReadClock = getCallSideEffects(shardTriggerFunctions).contains(SideEffect.CLOCK);
    }

    private void addDefinition(FunctionDefinition function) {
        Entry entry = entries.computeIfAbsent(function.name(), name -> new Entry());
        if (function.volatility().compareTo(entry.volatility) > 0) {
            entry.volatility = function.volatility();
        }
        entry.builtIn &= function.builtIn();
        entry.aggregate |= function.aggregate();
        entry.window |= function.window();
        entry.returnsSet |= function.returnsSet();
        entry.sideEffects.addAll(getDeclaredSideEffects(function));
        for (String source : function.sources()) {
            CodeEffects body = RoutineAnalyzer.analyze(source, referenceTables);
            entry.sideEffects.addAll(body.getSideEffects());
            entry.calledFunctions.addAll(body.getCalledFunctions());
            customSettings.addAll(body.getCustomSettings());
        }
    }

    private Set<SideEffect> getDeclaredSideEffects(FunctionDefinition function) {
        Set<SideEffect> sideEffects = EnumSet.noneOf(SideEffect.class);
        String name = function.name();
        boolean isVolatile = function.volatility() == Volatility.VOLATILE;
        boolean coordinatorOnly = function.builtIn()
                ? (function.coordinatorOnly() || SERVER_SPECIFIC.matcher(name).matches())
                        && !SAFE_ON_ANY_NODE.matcher(name).matches()
                : function.coordinatorOnly();
        if (coordinatorOnly) {
            sideEffects.add(SideEffect.COORDINATOR);
        }
        boolean isUnsafeCFunction = coordinatorOnly
                && isVolatile
                && !function.builtIn()
                && function.sources().isEmpty();
        if (adminNames.contains(name)) {
            sideEffects.add(SideEffect.ADMIN_CALL);
            if (isVolatile) {
                sideEffects.add(SideEffect.SCHEMA_CHANGE);
            }
        } else if (function.sources().isEmpty() && CHANGES_SESSION.matcher(name).matches()) {
            sideEffects.addAll(List.of(SideEffect.SESSION_CHANGE, SideEffect.COORDINATOR));
        } else if (isUnsafeCFunction || CHANGES_PROCESS.matcher(name).matches()) {
            sideEffects.addAll(List.of(SideEffect.SESSION_CHANGE, SideEffect.PROCESS_STATE, SideEffect.COORDINATOR));
        }
        return sideEffects;
    }

    public boolean triggersReadClock() {
        return triggersReadClock;
    }

    /** Returns the constant names of the custom settings that any function reads or writes. */
    public Set<String> getCustomSettings() {
        return Collections.unmodifiableSet(customSettings);
    }

    public Optional<FunctionProperties> findProperties(String name) {
        return Optional.ofNullable(entries.get(name))
                .map(entry -> new FunctionProperties(
                        entry.volatility,
                        HARMLESS_ON_WORKER.containsAll(entry.sideEffects),
                        entry.builtIn,
                        entry.aggregate,
                        entry.window,
                        entry.returnsSet));
    }

    public boolean isAdminName(String name) {
        return adminNames.contains(name);
    }

    /** Only a volatile function can write or run DDL. */
    public boolean isVolatileWith(String name, SideEffect sideEffect) {
        Entry entry = entries.get(name);
        return entry != null && entry.volatility == Volatility.VOLATILE && entry.sideEffects.contains(sideEffect);
    }

    public boolean isSafeDefault(String expression) {
        return HARMLESS_ON_WORKER.containsAll(findSideEffects(expression));
    }

    /** Returns the side effects of SQL or PL/pgSQL text, those of the functions that it calls included. */
    public Set<SideEffect> findSideEffects(String code) {
        CodeEffects result = RoutineAnalyzer.analyze(code, referenceTables);
        Set<SideEffect> sideEffects = getCallSideEffects(result.getCalledFunctions());
        sideEffects.addAll(result.getSideEffects());
        return sideEffects;
    }

    /** Returns the constant names of the custom settings that SQL or PL/pgSQL text itself reads or writes. */
    public static Set<String> findCustomSettings(String code) {
        return RoutineAnalyzer.analyze(code, Set.of()).getCustomSettings();
    }

    /** Returns the union of the side effects of the named functions. */
    public Set<SideEffect> getCallSideEffects(Collection<String> names) {
        Set<SideEffect> sideEffects = EnumSet.noneOf(SideEffect.class);
        for (String name : names) {
            Entry callee = entries.get(name);
            if (callee != null) {
                sideEffects.addAll(callee.sideEffects);
            }
        }
        return sideEffects;
    }

    public boolean isVolatile(String expression) {
        return findCalledFunctions(expression).stream()
                .map(entries::get)
                .anyMatch(entry -> entry != null && entry.volatility == Volatility.VOLATILE);
    }

    /** Returns the functions that {@code sql} calls and that need the coordinator. */
    public Set<String> coordinatorOnlyCalls(String sql) {
        return findCalledFunctions(sql).stream()
                .filter(name -> getCallSideEffects(Set.of(name)).contains(SideEffect.COORDINATOR))
                .collect(Collectors.toSet());
    }

    /** Returns whether {@code sql} calls any of {@code functions}, directly or transitively. */
    public boolean reaches(String sql, Set<String> functions) {
        Set<String> reached = new HashSet<>(findCalledFunctions(sql));
        Deque<String> pending = new ArrayDeque<>(reached);
        while (!pending.isEmpty()) {
            Entry entry = entries.get(pending.pop());
            if (entry != null) {
                entry.calledFunctions.stream().filter(reached::add).forEach(pending::push);
            }
        }
        return !Collections.disjoint(reached, functions);
    }

    private Set<String> findCalledFunctions(String code) {
        return RoutineAnalyzer.analyze(code, referenceTables).getCalledFunctions();
    }
}

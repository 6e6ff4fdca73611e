package dev.shoal.catalog.function;

import dev.shoal.sql.lexer.Keywords;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Collects what a piece of code does by itself, without the effects of the functions that it calls. */
final class CodeEffects {
    private static final Set<String> CLOCK_FUNCTIONS = Keywords.words("""
            now current_timestamp current_date current_time localtime localtimestamp transaction_timestamp
            statement_timestamp""");

    /** The types, functions and trigger variables whose values differ between servers. */
    private static final Set<String> SERVER_SPECIFIC_NAMES = Keywords.words(
            "regclass regtype regproc regprocedure regrole regnamespace current_schema tg_relid tg_table_schema");

    private final Set<String> referenceTables;
    private final Set<SideEffect> sideEffects = EnumSet.noneOf(SideEffect.class);
    private final Set<String> calledFunctions = new HashSet<>();
    private final Set<String> customSettings = new HashSet<>();

    CodeEffects(Set<String> referenceTables) {
        this.referenceTables = referenceTables;
    }

    Set<SideEffect> getSideEffects() {
        return sideEffects;
    }

    Set<String> getCalledFunctions() {
        return calledFunctions;
    }

    /** Returns the constant names of the custom settings that the code reads or writes. */
    Set<String> getCustomSettings() {
        return customSettings;
    }

    /** Returns an empty collector for nested code. */
    CodeEffects createNested() {
        return new CodeEffects(referenceTables);
    }

    boolean isReferenceTable(String name) {
        return referenceTables.contains(name);
    }

    void add(SideEffect sideEffect) {
        sideEffects.add(sideEffect);
    }

    void addName(String name) {
        if (SERVER_SPECIFIC_NAMES.contains(name)) {
            add(SideEffect.COORDINATOR);
        }
    }

    void addClockIfNamed(String function) {
        if (CLOCK_FUNCTIONS.contains(function)) {
            add(SideEffect.CLOCK);
        }
    }

    void addWrite(String table) {
        add(SideEffect.COORDINATOR);
        if (isReferenceTable(table)) {
            add(SideEffect.REFERENCE_WRITE);
        }
    }

    /** @param firstArgument null unless it is a string literal */
    void addCall(String function, @Nullable String firstArgument) {
        calledFunctions.add(function);
        boolean writes = function.equals("set_config");
        if (!writes && !function.equals("current_setting")) {
            return;
        }
        if (writes) {
            add(SideEffect.SESSION_CHANGE);
        }
        String name = firstArgument == null ? null : firstArgument.toLowerCase(Locale.ROOT);
        if (name == null) {
            add(writes ? SideEffect.COMPUTED_SETTING_WRITE : SideEffect.COMPUTED_SETTING_READ);
        } else if (SettingNames.isCustom(name)) {
            customSettings.add(name);
        } else if (!writes && !SettingNames.isReadableOnWorker(name)) {
            add(SideEffect.SERVER_SETTING_READ);
        }
    }
}

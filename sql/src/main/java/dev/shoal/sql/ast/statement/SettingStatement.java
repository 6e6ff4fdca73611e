package dev.shoal.sql.ast.statement;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** SET, RESET and SHOW. Names are in lower case, and a special form such as TIME ZONE has the name of its setting. */
public sealed interface SettingStatement extends ParsedStatement {
    /** @param toDefault true for RESET, and for a SET to DEFAULT or its equivalent */
    record SetParameter(String name, boolean local, boolean toDefault) implements SettingStatement {}

    record ResetAll() implements SettingStatement {}

    record SetTransaction() implements SettingStatement {}

    record SetSessionCharacteristics(boolean local) implements SettingStatement {}

    record SetTransactionSnapshot() implements SettingStatement {}

    /** @param names qualified names; empty for ALL */
    record SetConstraints(List<List<String>> names, boolean deferred) implements SettingStatement {}

    /** @param name null for ALL */
    record Show(@Nullable String name) implements SettingStatement {}
}

package dev.shoal.sql.plpgsql;

import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The variables and labels visible at one point of a routine: an immutable list, innermost entry first. */
public final class Namespace {
    public static final Namespace EMPTY = new Namespace(null, null, null);

    private final @Nullable Namespace parent;
    private final @Nullable String name;

    /** Null in an entry that opens a block or a loop, whose label is {@code name}. */
    private final @Nullable Variable variable;

    /** @param nameCount how many parts of a qualified name identify the variable; the next one is a field */
    public record Match(Variable variable, int nameCount) {}

    private Namespace(@Nullable Namespace parent, @Nullable String name, @Nullable Variable variable) {
        this.parent = parent;
        this.name = name;
        this.variable = variable;
    }

    public Namespace openBlock(@Nullable String label) {
        return new Namespace(this, label, null);
    }

    public Namespace addVariable(String variableName, Variable added) {
        return new Namespace(this, variableName, added);
    }

    /** Resolves the start of a qualified name. A variable that is followed by another part must have fields. */
    public Optional<Match> resolve(List<String> names, Predicate<Variable> hasFields) {
        Variable qualified = null;
        for (Namespace entry = this; entry != null; entry = entry.parent) {
            Variable candidate = entry.variable;
            if (candidate == null) {
                if (qualified != null && names.getFirst().equals(entry.name)) {
                    return Optional.of(new Match(qualified, 2));
                }
                qualified = null;
                continue;
            }
            if (names.getFirst().equals(entry.name) && (names.size() == 1 || hasFields.test(candidate))) {
                return Optional.of(new Match(candidate, 1));
            }
            if (qualified == null
                    && names.size() > 1
                    && names.get(1).equals(entry.name)
                    && (names.size() == 2 || hasFields.test(candidate))) {
                qualified = candidate;
            }
        }
        return Optional.empty();
    }

    /** Returns the variable that all of {@code names} identify. */
    public Optional<Variable> findVariable(List<String> names) {
        return resolve(names, candidate -> false)
                .filter(match -> match.nameCount() == names.size())
                .map(Match::variable);
    }
}

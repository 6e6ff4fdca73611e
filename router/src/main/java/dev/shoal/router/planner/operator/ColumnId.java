package dev.shoal.router.planner.operator;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A column of an operator's output. Equal only to itself. */
public final class ColumnId {
    private final String name;
    private final @Nullable Column declaration;
    private final @Nullable KeyHash hash;
    private final @Nullable TableInstance table;

    ColumnId(String name, @Nullable Column declaration, @Nullable KeyHash hash, @Nullable TableInstance table) {
        this.name = name;
        this.declaration = declaration;
        this.hash = hash;
        this.table = table;
    }

    /** Creates a column whose type is not known without asking the coordinator. */
    public static ColumnId createUntyped(String name) {
        return new ColumnId(name, null, null, null);
    }

    /** Creates a column with the type and collation of {@code declaration}. */
    public static ColumnId createTyped(String name, Column declaration) {
        return new ColumnId(name, declaration, getHash(declaration), null);
    }

    /** Creates a column for the values of {@code expression}. */
    public static ColumnId createFor(String name, Scalar expression) {
        ColumnId source = Scalars.getHashedColumn(expression);
        return source == null
                ? createUntyped(name)
                : new ColumnId(
                        name, expression instanceof Scalar.ColumnRef ? source.declaration : null, source.hash, null);
    }

    /** Creates the column of a set operation, which keeps a type or a hash only if all {@code branches} agree on it. */
    public static ColumnId createUnion(List<ColumnId> branches) {
        ColumnId first = branches.getFirst();
        return new ColumnId(
                first.name,
                branches.stream().allMatch(first::hasSameType) ? first.declaration : null,
                branches.stream().allMatch(first::hashesLike) ? first.hash : null,
                null);
    }

    static @Nullable KeyHash getHash(Column declaration) {
        return declaration.deterministicCollation() ? declaration.getKeyHash("UTF8") : null;
    }

    /** Creates another column of the same name and type. */
    public ColumnId copy() {
        return new ColumnId(name, declaration, hash, null);
    }

    /** Returns its name in its table, or else a name for EXPLAIN. */
    public String getName() {
        return name;
    }

    /** Returns its type and collation, if they are known. Constraints and defaults in the result do not apply to it. */
    public Optional<Column> getDeclaration() {
        return Optional.ofNullable(declaration);
    }

    /** Returns how its values hash; empty if its type is not known, or equal values may hash differently. */
    public Optional<KeyHash> getHash() {
        return Optional.ofNullable(hash);
    }

    /** Returns the table whose scan defines it. */
    public Optional<TableInstance> getTable() {
        return Optional.ofNullable(table);
    }

    /** Whether {@code this = other} holds only for values with the same hash. */
    public boolean hashesLike(ColumnId other) {
        return hash != null && other.hash != null && hash.sameFamily(other.hash);
    }

    /** Whether both are known to have one type, modifier and collation. */
    public boolean hasSameType(ColumnId other) {
        return declaration != null
                && other.declaration != null
                && declaration.typeOid() == other.declaration.typeOid()
                && declaration.typeModifier() == other.declaration.typeModifier()
                && Objects.equals(declaration.collation(), other.declaration.collation());
    }

    /** Whether its type has a hash function that Shoal knows, so that rows can be repartitioned by it. */
    public boolean isPartitionable() {
        return hash != null && hash.family() != HashFamily.OTHER;
    }

    /** Whether no expression can distinguish two equal values, as {@code ::text} does 1.0 and 1.00. */
    public boolean isEqualityExact() {
        return hash != null
                && isPartitionable()
                && hash.family() != HashFamily.NUMERIC
                && hash.family() != HashFamily.CHARACTER;
    }

    public boolean isSystemColumn() {
        return table != null && table.getSystemColumns().contains(this);
    }

    public Scalar.ColumnRef toScalar() {
        return new Scalar.ColumnRef(this);
    }

    @Override
    public String toString() {
        return table == null ? name : table.getAlias() + "." + name;
    }
}

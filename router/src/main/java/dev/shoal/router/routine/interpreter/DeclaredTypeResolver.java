package dev.shoal.router.routine.interpreter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Row;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TypeCatalog;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.Variable;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** Resolves the type in a variable's declaration. */
public final class DeclaredTypeResolver {
    private static final int MAX_CACHED_NAMES = 10_000;

    /** Types whose names are SQL key words, or are in pg_catalog, with the settings under which they were resolved. */
    private static final Cache<List<String>, DataType> BUILT_IN_TYPES =
            Caffeine.newBuilder().maximumSize(MAX_CACHED_NAMES).build();

    private final IntFunction<DataType> variableTypes;
    private final RoutineContext context;

    /** @param variableTypes gives the declared type of the variable in a slot */
    public DeclaredTypeResolver(RoutineContext context, IntFunction<DataType> variableTypes) {
        this.context = context;
        this.variableTypes = variableTypes;
    }

    public DataType resolve(Variable.Type type) {
        return switch (type) {
            case Variable.NamedType named -> resolveName(named);
            case Variable.CopiedType copied -> {
                DataType source = resolveSource(copied);
                yield copied.array() && !source.isArray() ? context.getTypes().getArrayType(source) : source;
            }
            case Variable.SuppliedType supplied ->
                throw new IllegalArgumentException("the type is supplied by the caller");
        };
    }

    private DataType resolveName(Variable.NamedType named) {
        List<String> key = List.of(named.sql(), context.getSettingsKey());
        DataType type = BUILT_IN_TYPES.getIfPresent(key);
        if (type == null) {
            type = context.getMetadata(named, () -> {
                // A row description has the modifier, but it gives a domain's base type.
                int oid = context.getCoordinator()
                        .queryRow("SELECT $1::pg_catalog.regtype::pg_catalog.oid", named.sql())
                        .int4(0);
                DataType unmodified = context.getTypes().getType(oid);
                if (unmodified.isDomain() || unmodified.kind() == 'p') {
                    return unmodified;
                }
                StatementDescription description = context.describe("SELECT NULL::" + named.sql(), new int[0]);
                return context.getTypes()
                        .getType(oid, description.fields().getFirst().modifier());
            });
            if (TypeCatalog.isBuiltIn(type.oid()) && type.fields() == null) {
                BUILT_IN_TYPES.put(key, type);
            }
        }
        return type;
    }

    private DataType resolveSource(Variable.CopiedType copied) {
        List<String> names = copied.names();
        if (copied.rowType()) {
            return getRowType(names);
        }
        Optional<Variable> variable = copied.namespace().findVariable(names);
        if (variable.isPresent()) {
            return variableTypes.apply(variable.get().slot());
        }
        if (names.size() == 1) {
            throw ShoalException.of(SqlState.UNDEFINED_OBJECT, "variable \"" + names.getFirst() + "\" does not exist");
        }
        DataType rowType = getRowType(names.subList(0, names.size() - 1));
        int index = rowType.findField(names.getLast());
        if (index < 0) {
            throw ShoalException.of(
                    SqlState.UNDEFINED_COLUMN,
                    "column \"" + names.getLast() + "\" of relation " + rowType.sql() + " does not exist");
        }
        return rowType.getFields().get(index).type();
    }

    private DataType getRowType(List<String> relationName) {
        String name = relationName.stream().map(Quote::identifier).collect(Collectors.joining("."));
        return context.getMetadata(new Variable.CopiedType(relationName, true, false, Namespace.EMPTY), () -> {
            Row row = context.getCoordinator()
                    .queryRow("SELECT reltype FROM pg_catalog.pg_class WHERE oid = $1::pg_catalog.regclass", name);
            return context.getTypes().getType(row.int4(0));
        });
    }
}

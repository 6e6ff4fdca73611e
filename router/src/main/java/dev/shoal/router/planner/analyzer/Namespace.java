package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.Relation;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.TableInstance;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The names that some FROM items make visible.
 *
 * @param items the items whose names can qualify a column
 * @param columns the columns that need no qualifier, in the order of {@code *}
 */
public record Namespace(List<Item> items, List<NamedValue> columns) {
    public static final Namespace EMPTY = new Namespace(List.of(), List.of());

    /**
     * @param relation the table or view that it reads
     * @param table set if it has system columns
     * @param wholeRow the value that its name stands for
     */
    public record Item(
            String name,
            List<NamedValue> columns,
            @Nullable Relation relation,
            @Nullable TableInstance table,
            Scalar wholeRow) {
        /** Creates an item whose whole row has the row type of {@code relation}, or is an anonymous record. */
        public static Item create(
                String name, List<NamedValue> columns, @Nullable Relation relation, @Nullable TableInstance table) {
            List<String> names = relation == null
                    ? NamedValue.getNames(columns)
                    : relation.columns().stream().map(Column::name).toList();
            return new Item(
                    name,
                    columns,
                    relation,
                    table,
                    new Scalar.WholeRow(names, NamedValue.getValues(columns), relation));
        }
    }

    public static Namespace create(Item item) {
        return new Namespace(List.of(item), item.columns);
    }

    /** Makes an item's columns visible only with its name before them, as those of EXCLUDED in RETURNING are. */
    public static Namespace createQualifiedOnly(Item item) {
        return new Namespace(List.of(item), List.of());
    }

    public Namespace concat(Namespace other) {
        return new Namespace(Operators.concat(items, other.items), Operators.concat(columns, other.columns));
    }
}

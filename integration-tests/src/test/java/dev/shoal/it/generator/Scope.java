package dev.shoal.it.generator;

import java.util.List;
import java.util.stream.Stream;

/** What an expression may name: its own query's columns, never none, and those of the queries around it. */
record Scope(List<Column> own, List<Column> outer) {
    Scope(List<Column> own) {
        this(own, List.of());
    }

    /** What a subquery in this scope may name. */
    List<Column> getVisibleToSubquery() {
        return Stream.concat(own.stream().filter(Column::isQualified), outer.stream())
                .toList();
    }

    /** For an aggregate's arguments: with outer columns alone, it would belong to the outer query. */
    Scope withoutOuterColumns() {
        return new Scope(own);
    }
}

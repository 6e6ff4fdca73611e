package dev.shoal.router.planner.metadata;

import java.util.List;

/** A type, as far as its equality goes. A domain is its base type. */
public sealed interface ValueType {
    /** A type of PostgreSQL's own, or citext, known by its send function: {@code int4send}, {@code uuid_send}, ... */
    record Known(String send) implements ValueType {}

    /** Labels are the same on every node, but an enum's own hash is of an OID, which is not. */
    record Enumeration() implements ValueType {}

    record ArrayOf(ValueType element) implements ValueType {}

    record RangeOf(ValueType bound) implements ValueType {}

    record MultirangeOf(ValueType range) implements ValueType {}

    record Composite(List<Field> fields) implements ValueType {}

    /** An extension's type with a 64-bit hash function. */
    record Hashable() implements ValueType {}

    /** A type whose equality only PostgreSQL can apply. */
    record Opaque() implements ValueType {}

    record Field(String name, ValueType type) {}
}

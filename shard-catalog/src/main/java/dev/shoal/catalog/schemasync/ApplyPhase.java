package dev.shoal.catalog.schemasync;

import java.util.List;

/** The order in which dependents are applied. They are undone in the opposite order. */
public enum ApplyPhase {
    /** What new objects may need of existing ones: enum labels, extension versions, role options. */
    LABEL,
    /** Attributes of composite types, constraints of domains, memberships of roles. */
    MEMBER,
    /** Defaults, NOT NULL and storage options. */
    COLUMN,
    /** Indexes, and the constraints that involve one table. */
    INDEX,
    /** A partition is attached, and then its indexes are, before its parent is attached in turn. */
    PARTITION,
    /** Exclusion constraints of partitioned tables, and their indexes that some partition lacks. */
    PARTITIONED_INDEX,
    FOREIGN_KEY,
    /** Triggers, row security, statistics. */
    BEHAVIOR,
    OWNER,
    GRANT;

    /** Returns {@code tables}, which has parents before their partitions, in the order in which this phase treats them. */
    <T> List<T> order(List<T> tables) {
        return this == PARTITION ? tables.reversed() : tables;
    }
}

package dev.shoal.catalog;

import java.util.List;

/**
 * What a planner must know of a table beyond its columns. The flags of a partitioned table cover its partitions.
 *
 * @param primaryKey column names; empty where there is no primary key
 * @param deferrableKey whether the primary key may have duplicates until a commit
 * @param hasTriggers whether it has triggers of the user's
 * @param hasForeignKeys whether it refers to a table
 * @param isReferenced whether a foreign key refers to it
 */
public record TableProperties(
        String owner,
        List<String> primaryKey,
        boolean deferrableKey,
        boolean partitioned,
        boolean hasTriggers,
        boolean hasForeignKeys,
        boolean isReferenced,
        boolean rowSecurity) {}

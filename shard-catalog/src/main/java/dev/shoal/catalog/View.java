package dev.shoal.catalog;

import java.util.List;

/**
 * A view that depends on a distributed or a reference table, directly or through other views. Views exist on the
 * coordinator alone.
 *
 * @param definition its query, with every name outside pg_catalog schema-qualified and no final semicolon
 * @param readsDistributed false where it reads only reference and local tables
 * @param hasCheckOption whether it was made WITH CHECK OPTION
 * @param hasTriggersOrRules whether writes to it are redefined by an INSTEAD OF trigger or a rule
 */
public record View(
        long oid,
        QualifiedName name,
        List<Column> columns,
        String definition,
        String owner,
        boolean readsDistributed,
        boolean securityInvoker,
        boolean securityBarrier,
        boolean hasCheckOption,
        boolean hasTriggersOrRules)
        implements Relation {}

/**
 * Utility statements and admin functions. Each runs on the coordinator first, which validates it as PostgreSQL would;
 * {@link dev.shoal.catalog.schemasync} then propagates it to the workers.
 */
@NullMarked
package dev.shoal.router.ddl;

import org.jspecify.annotations.NullMarked;

/** The SQL that workers run for distinct counts and materialized sketches, which depends on each worker's extensions. */
@NullMarked
package dev.shoal.router.plan.distinct;

import org.jspecify.annotations.NullMarked;

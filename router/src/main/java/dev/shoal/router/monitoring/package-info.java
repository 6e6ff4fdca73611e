/** What clients run: metrics, the slow statement log, {@code pg_stat_activity} and {@code citus_stat_statements}. */
@NullMarked
package dev.shoal.router.monitoring;

import org.jspecify.annotations.NullMarked;

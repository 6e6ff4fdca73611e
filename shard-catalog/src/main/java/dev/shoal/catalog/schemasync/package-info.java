/**
 * Keeps the workers' schema equal to the coordinator's. The difference between the schema snapshots before and after a
 * statement is what workers must apply, whatever the statement's text. The difference from an empty snapshot creates a
 * shard or a new worker.
 */
@NullMarked
package dev.shoal.catalog.schemasync;

import org.jspecify.annotations.NullMarked;

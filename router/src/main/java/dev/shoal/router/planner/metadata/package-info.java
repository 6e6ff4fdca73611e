/** The planner's only access to the catalog and to the coordinator. */
@NullMarked
package dev.shoal.router.planner.metadata;

import org.jspecify.annotations.NullMarked;

/**
 * The entry point of planning. A statement passes through {@code analyzer}, {@code rule}, {@code distribution} and {@code
 * fragment}; {@code query} and {@code dml} drive those for reads and for writes. Only {@code metadata} reaches a server.
 */
@NullMarked
package dev.shoal.router.planner;

import org.jspecify.annotations.NullMarked;

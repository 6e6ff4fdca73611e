/** Measurements as a table, CSV and an SVG chart. It knows nothing of databases. */
@NullMarked
package dev.shoal.bench.report;

import org.jspecify.annotations.NullMarked;

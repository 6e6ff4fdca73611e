/** Classifies and parameterizes statements, and caches their plans for one catalog version. */
@NullMarked
package dev.shoal.router.statement;

import org.jspecify.annotations.NullMarked;

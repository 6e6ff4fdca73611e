/** Plan values. A plan is immutable, and holds for any parameter values. */
@NullMarked
package dev.shoal.router.plan;

import org.jspecify.annotations.NullMarked;

/** What holds for the rows of an operator. Each property is derived in one place, from the operator and its inputs. */
@NullMarked
package dev.shoal.router.planner.property;

import org.jspecify.annotations.NullMarked;

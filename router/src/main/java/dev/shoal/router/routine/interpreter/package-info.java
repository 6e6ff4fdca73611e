/** Interprets PL/pgSQL and SQL bodies. Control flow is evaluated here, and SQL by PostgreSQL. */
@NullMarked
package dev.shoal.router.routine.interpreter;

import org.jspecify.annotations.NullMarked;

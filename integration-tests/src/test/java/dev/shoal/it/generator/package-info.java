/**
 * Random statements, compared with one PostgreSQL. Each has one right answer: every limit and every order-sensitive
 * function is given a total order, and no expression can fail or yield equal values that print differently.
 */
@NullMarked
package dev.shoal.it.generator;

import org.jspecify.annotations.NullMarked;

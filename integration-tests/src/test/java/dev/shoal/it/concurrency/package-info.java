/** Scenarios of several connections whose outcome on one PostgreSQL is known. They wait for lock states, never for time. */
package dev.shoal.it.concurrency;

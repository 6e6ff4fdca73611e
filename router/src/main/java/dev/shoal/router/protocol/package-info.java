/** PostgreSQL's wire format, shared by both ends of the router. It knows bytes, and nothing of SQL or of servers. */
@NullMarked
package dev.shoal.router.protocol;

import org.jspecify.annotations.NullMarked;

/**
 * The JDBC driver: stock pgjdbc on a socket that leads into a session in the same JVM. The session runs on the thread
 * that writes to the socket.
 */
@NullMarked
package dev.shoal.router.jdbc;

import org.jspecify.annotations.NullMarked;

/** The frontend that listens on a socket. It does TLS, takes the password, and feeds a session. */
@NullMarked
package dev.shoal.router.proxy;

import org.jspecify.annotations.NullMarked;

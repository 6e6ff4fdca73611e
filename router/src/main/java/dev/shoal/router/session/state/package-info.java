/** The state of a session, of its transaction and of its running statements. Only the session's thread uses it. */
@NullMarked
package dev.shoal.router.session.state;

import org.jspecify.annotations.NullMarked;

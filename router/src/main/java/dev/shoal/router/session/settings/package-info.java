/** A session's configuration parameters: their initial values, and their changes through transactions. */
@NullMarked
package dev.shoal.router.session.settings;

import org.jspecify.annotations.NullMarked;

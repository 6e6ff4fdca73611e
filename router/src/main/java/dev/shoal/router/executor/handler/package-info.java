/** The extension point through which a feature replaces or wraps the execution of the statements that it matches. */
@NullMarked
package dev.shoal.router.executor.handler;

import org.jspecify.annotations.NullMarked;

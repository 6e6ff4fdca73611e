/** What a running proxy tells its operators: metrics, health and slow statements. */
@NullMarked
package dev.shoal.cli.monitor;

import org.jspecify.annotations.NullMarked;

/** Restore points across all nodes, the detection of nodes that were restored to different points, and logical restores. */
@NullMarked
package dev.shoal.router.admin.restore;

import org.jspecify.annotations.NullMarked;

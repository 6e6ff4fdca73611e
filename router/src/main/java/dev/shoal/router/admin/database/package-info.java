/** CREATE, ALTER and DROP DATABASE on the coordinator and on the database's workers. */
@NullMarked
package dev.shoal.router.admin.database;

import org.jspecify.annotations.NullMarked;

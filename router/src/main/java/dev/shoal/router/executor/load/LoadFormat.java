package dev.shoal.router.executor.load;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.QualifiedName;
import java.util.OptionalInt;

/** How the rows that a {@link ShardLoader} is given are spelled. */
public interface LoadFormat {
    boolean binary();

    /** Returns the name of the relation that takes the rows in each shard group of {@code table}. */
    default QualifiedName getTargetName(DistributedTable table) {
        return table.name();
    }

    /** What follows the table's name in the COPY that a shard runs. */
    String clauses();

    /** The position in a batch of the row that a shard calls {@code line}; empty where the user knows no lines. */
    OptionalInt rowAt(byte[] batch, long line);
}

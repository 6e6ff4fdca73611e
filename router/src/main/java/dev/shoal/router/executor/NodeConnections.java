package dev.shoal.router.executor;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import java.util.List;

/** Every node as a writer, with no check of the epoch: for DDL and maintenance commands. */
public final class NodeConnections implements ClusterConnections {
    private final Transaction transaction;
    private final StatementContext statement;

    NodeConnections(Transaction transaction, StatementContext statement) {
        this.transaction = transaction;
        this.statement = statement;
    }

    public Node getCoordinatorNode() {
        return transaction.participants().cluster().coordinator();
    }

    @Override
    public SqlConnection coordinator() {
        Backend backend = transaction.join(getCoordinatorNode(), AccessMode.WRITE);
        backend.markDirty();
        return backend;
    }

    @Override
    public SqlConnection worker(Node node) {
        if (!transaction.isOpen(node)) {
            List<Node> workers = statement.getCatalog().nodes();
            if (!workers.contains(node)) {
                // Recovery does not visit a node that a failed transaction tried to add.
                transaction.participants().cluster().recovery().recover(node, workers);
            }
        }
        return transaction.join(node, AccessMode.WRITE);
    }

    /**
     * Returns a connection on which each statement commits by itself, for VACUUM, CONCURRENTLY and the like. If the node
     * is already part of the transaction, it is that connection, and the server refuses such statements as it should.
     */
    public Backend outsideTransaction(Node node) {
        Backend backend =
                statement.isWholeTransaction() ? transaction.bare(node) : transaction.join(node, AccessMode.WRITE);
        backend.pipeline().finish();
        return backend;
    }
}

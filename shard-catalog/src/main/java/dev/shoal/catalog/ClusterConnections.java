package dev.shoal.catalog;

/** The servers as one distributed transaction sees them: what is done through them commits everywhere or nowhere. */
public interface ClusterConnections {
    SqlConnection coordinator();

    /** The transaction's connection to a worker, which need not be in the catalog yet. */
    SqlConnection worker(Node node);
}

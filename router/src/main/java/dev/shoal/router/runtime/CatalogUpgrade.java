package dev.shoal.router.runtime;

import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.transaction.ClusterContext;
import java.util.ArrayList;
import java.util.List;

/** Installs or upgrades the schema {@code shoal} on the coordinator and on every worker. */
final class CatalogUpgrade {
    private CatalogUpgrade() {}

    static void run(ClusterContext cluster, Backend coordinator) {
        List<Backend> workers = new ArrayList<>();
        try {
            Catalog.install(coordinator, node -> {
                cluster.recovery().recoverBeforeUpgrade(node);
                Backend worker = cluster.pools().borrow(node);
                workers.add(worker);
                worker.settings().apply(Settings.INTERNAL);
                worker.pipeline().finish();
                return worker;
            });
        } finally {
            // The pool closes a connection whose transaction is still open.
            workers.forEach(Backend::release);
        }
    }
}

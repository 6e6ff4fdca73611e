package dev.shoal.catalog.loader;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.catalog.function.FunctionDefinition;
import dev.shoal.catalog.function.FunctionProperties.Volatility;
import java.util.List;
import java.util.stream.Stream;

/** Reads the {@link FunctionCatalog} from the coordinator. */
public final class FunctionLoader {
    private static final int MAX_CACHED_CATALOGS = 16;

    private static final String NAMES_AND_REVISION = """
            SELECT shoal.list_reference_table_names(), shoal.shard_trigger_functions(), shoal.get_function_revision(),
                pg_catalog.version()""";

    /** By the row of {@link #NAMES_AND_REVISION}. Most DDL changes no function. */
    private static final Cache<Row, FunctionCatalog> CATALOGS =
            Caffeine.newBuilder().maximumSize(MAX_CACHED_CATALOGS).softValues().build();

    /** By the server's version. */
    private static final Cache<String, List<FunctionDefinition>> BUILT_IN_FUNCTIONS =
            Caffeine.newBuilder().maximumSize(MAX_CACHED_CATALOGS).build();

    private FunctionLoader() {}

    public static FunctionCatalog load(SqlConnection coordinator) {
        Row names = coordinator.queryRow(NAMES_AND_REVISION);
        FunctionCatalog catalog = CATALOGS.getIfPresent(names);
        if (catalog != null) {
            return catalog;
        }
        List<FunctionDefinition> builtIn = BUILT_IN_FUNCTIONS.getIfPresent(names.text(3));
        if (builtIn == null) {
            builtIn = readDefinitions(coordinator, true);
            BUILT_IN_FUNCTIONS.put(names.text(3), builtIn);
        }
        catalog = new FunctionCatalog(
                Stream.concat(builtIn.stream(), readDefinitions(coordinator, false).stream())
                        .toList(),
                TextArray.parse(names.text(0)),
                TextArray.parse(
                        coordinator.queryRow("SELECT shoal.list_admin_names()").text(0)),
                TextArray.parse(names.text(1)));
        // A function that changed during the read must not be cached under the earlier revision.
        if (coordinator.queryRow(NAMES_AND_REVISION).equals(names)) {
            CATALOGS.put(names, catalog);
        }
        return catalog;
    }

    private static List<FunctionDefinition> readDefinitions(SqlConnection coordinator, boolean builtIn) {
        return coordinator.query("SELECT *, $1::pg_catalog.bool FROM shoal.describe_functions($1)", builtIn).stream()
                .map(FunctionLoader::readDefinition)
                .toList();
    }

    private static FunctionDefinition readDefinition(Row row) {
        Volatility volatility =
                switch (row.text(1)) {
                    case "i" -> Volatility.IMMUTABLE;
                    case "s" -> Volatility.STABLE;
                    default -> Volatility.VOLATILE;
                };
        return new FunctionDefinition(
                row.text(0),
                volatility,
                row.bool(7),
                row.bool(2),
                row.bool(3),
                row.bool(4),
                row.bool(5),
                TextArray.parse(row.text(6)));
    }
}

package dev.shoal.bench;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Query;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.Workload;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "spatial",
        description = "Times a PostGIS scan, join, nearest-neighbour search and union beside one PostgreSQL.")
final class SpatialBenchmark extends ComparingBenchmark {
    /** Each polygon gets a square of this side on average, so that a radius of 60 makes most of them overlap. */
    private static final int METRES_PER_POLYGON = 100;

    @Option(names = "--polygons", paramLabel = "N", description = "Overlapping polygons.")
    private int polygons = 20_000;

    @Option(names = "--points", paramLabel = "N", description = "Points among them.")
    private int points = 1_000_000;

    @Override
    List<String> prerequisites() {
        return List.of("CREATE EXTENSION IF NOT EXISTS postgis");
    }

    @Override
    List<Workload> workloads() {
        requirePositive("--polygons", polygons);
        requirePositive("--points", points);
        long side = Math.round(METRES_PER_POLYGON * Math.sqrt(polygons));
        Dataset data = new Dataset(
                "spatial_" + polygons + "_" + points,
                "",
                8,
                List.of(
                        Table.generated(
                                "parcels",
                                "id int, geom geometry",
                                "id",
                                polygons,
                                "g, ST_Buffer(" + point(1, side) + ", 60)"),
                        Table.generated("markers", "id int, geom geometry", "id", points, "g, " + point(3, side))),
                List.of("CREATE INDEX ON parcels USING gist (geom)", "CREATE INDEX ON markers USING gist (geom)"));
        String centre = "ST_MakePoint(" + side / 2 + ", " + side / 2 + ")";
        return List.of(
                new Workload(
                        "scan",
                        data,
                        new Query("SELECT count(*), ST_Extent(geom) FROM markers WHERE ST_Distance(geom, " + centre
                                + ") < " + side / 3)),
                new Workload(
                        "join",
                        data,
                        new Query("SELECT count(*) FROM parcels p JOIN markers m ON ST_Intersects(p.geom, m.geom)")),
                new Workload(
                        "nearest",
                        data,
                        new Query("SELECT geom <-> " + centre + " AS metres FROM markers ORDER BY 1 LIMIT 100")),
                new Workload("union", data, new Query("SELECT ST_Area(ST_Union(geom)) FROM parcels")));
    }

    private static String point(int seed, long side) {
        return "ST_MakePoint(" + Table.random(seed, side) + ", " + Table.random(seed + 1, side) + ")";
    }
}

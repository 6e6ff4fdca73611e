package dev.shoal.cli.advise;

import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "advise",
        description = {
            "Proposes a distribution column or a reference table for each table of an existing database.",
            "It changes nothing. Its output is an SQL script with the calls to make, every obstacle, and every constraint"
                    + " that will cost a second write."
        })
public final class AdviseCommand implements Callable<Integer> {
    @Parameters(paramLabel = "URL", description = "postgresql://user@host:port/db, with the password in PGPASSWORD.")
    private String url = "";

    @Option(
            names = "--tenant-column",
            paramLabel = "NAME",
            split = ",",
            description =
                    "The columns to distribute by, in order of preference. By default the most widespread reference.")
    private List<String> requestedColumns = new ArrayList<>();

    @Option(
            names = "--small-table",
            paramLabel = "MB",
            description = "Up to this size, a table without a tenant becomes a reference table or stays local.")
    private int smallTableMegabytes = 64;

    @Override
    public Integer call() throws SQLException {
        if (smallTableMegabytes < 0) {
            throw new IllegalArgumentException(
                    "--small-table is " + smallTableMegabytes + ", but must not be negative");
        }
        Schema schema;
        try (Connection connection = Login.parse(url).connect()) {
            schema = SchemaReader.read(connection);
        }
        for (String name : requestedColumns) {
            if (schema.tables().values().stream()
                    .allMatch(table -> table.findColumn(name).isEmpty())) {
                throw new IllegalArgumentException("--tenant-column is " + name + ", but no table has that column");
            }
        }
        Advisor advisor = new Advisor(schema, (long) smallTableMegabytes << 20);
        List<String> tenantColumns =
                requestedColumns.isEmpty() ? advisor.findTenantColumn().stream().toList() : requestedColumns;
        AdviceReport.render(schema, advisor.propose(tenantColumns), tenantColumns)
                .forEach(System.out::println);
        return ExitCode.OK;
    }
}

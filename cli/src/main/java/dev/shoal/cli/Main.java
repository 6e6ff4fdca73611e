package dev.shoal.cli;

import dev.shoal.bench.BenchCommand;
import dev.shoal.bench.DemoCommand;
import dev.shoal.cli.advise.AdviseCommand;
import dev.shoal.cli.inspect.CheckCommand;
import dev.shoal.cli.inspect.StatusCommand;
import dev.shoal.router.backend.BackgroundTask;
import dev.shoal.sql.ShoalException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.sql.SQLException;
import java.util.TimeZone;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

@Command(
        name = "shoal",
        description = "Makes a cluster of stock PostgreSQL servers answer as one database.",
        subcommands = {
            DemoCommand.class,
            LocalCommand.class,
            ServeCommand.class,
            StatusCommand.class,
            CheckCommand.class,
            AdviseCommand.class,
            BenchCommand.class
        },
        mixinStandardHelpOptions = true,
        versionProvider = Main.Version.class,
        showDefaultValues = true,
        sortOptions = false,
        usageHelpAutoWidth = true,
        scope = ScopeType.INHERIT,
        exitCodeListHeading = "%nExit status:%n",
        exitCodeList = {"0:Success", "1:Failure", "2:Wrong usage"})
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        // pgjdbc sends the JVM's time zone at each login, and a server rejects one that it lacks. The log keeps it.
        LoggerFactory.getILoggerFactory();
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        // Not System.exit: the shutdown hook needs memory and threads, and would exit with status 0.
        BackgroundTask.setFatalErrorHandler(error -> Runtime.getRuntime().halt(ExitCode.SOFTWARE));
        System.exit(new CommandLine(new Main())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .setExecutionExceptionHandler(Main::report)
                .execute(args));
    }

    /** Failures that a user can mend get a message; only a bug gets a stack trace. */
    private static int report(Exception failure, CommandLine command, ParseResult parsed) throws Exception {
        String message =
                switch (failure) {
                    case FileSystemException e -> e.getClass().getSimpleName() + ": " + e.getMessage();
                    case IOException e -> e.getMessage();
                    case SQLException e -> e.getMessage();
                    case IllegalArgumentException e -> e.getMessage();
                    case ShoalException e -> {
                        String hint = e.field(ShoalException.HINT);
                        yield e.message() + (hint == null ? "" : "\n" + hint);
                    }
                    default -> throw failure;
                };
        command.getErr().println("shoal: " + message);
        return failure instanceof IllegalArgumentException ? ExitCode.USAGE : ExitCode.SOFTWARE;
    }

    static final class Version implements IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"Shoal " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}

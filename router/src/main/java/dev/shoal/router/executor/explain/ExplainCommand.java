package dev.shoal.router.executor.explain;

import static java.util.stream.Collectors.joining;

import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.plan.PlanExecutor;
import dev.shoal.router.planner.PlannedStatement;
import dev.shoal.router.planner.Planner;
import dev.shoal.router.planner.metadata.CoordinatorMetadata;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.Arrays;
import java.util.List;

/** EXPLAIN [ANALYZE] of a statement that names a relation in the catalog: the operator tree, then the servers' own plans. */
public final class ExplainCommand {
    private ExplainCommand() {}

    public static String execute(
            Statement explain, List<ParameterValue> parameters, Execution execution, RowSink sink) {
        ParsedStatement.Explain parsed = (ParsedStatement.Explain) StatementParser.parseStatement(explain);
        ExplainOptions options = new ExplainOptions(parsed.options());
        Statement body = explain.from((int) explain.tokens().stream()
                .takeWhile(token -> token.start() < parsed.bodySpan().start())
                .count());
        Metadata metadata = new CoordinatorMetadata(execution.statement().planContext());
        int[] types = parameters.stream().mapToInt(ParameterValue::type).toArray();
        boolean isGeneric = options.isEnabled("generic_plan", false) && !options.isAnalyze();
        if (isGeneric) {
            types = execution
                    .statement()
                    .planContext()
                    .describe(body.text(), types)
                    .parameterOids();
        }
        PlannedStatement planned = Planner.planStatement(body, types, metadata);
        List<ParameterValue> values = isGeneric
                ? Arrays.stream(types)
                        .mapToObj(type -> ParameterValue.of(type, false, null))
                        .toList()
                : parameters;
        List<String> lines;
        try (StepExecutor executor = PlanExecutor.createStepExecutor(execution, values)) {
            if (!isGeneric) {
                executor.enableLookups(planned.plan());
            }
            if (isGeneric) {
                executor.hideParameterValues(
                        metadata
                                .getTypes(Arrays.stream(types)
                                        .mapToObj(type -> new Metadata.TypeKey(type, -1))
                                        .toList())
                                .stream()
                                .map(Metadata.TypeInfo::sql)
                                .toList());
            }
            lines = new ExecutionObserver(options, executor, execution).explain(planned);
            executor.dropTemporaryTables();
        }
        (options.isJson() ? List.of(toJson(lines)) : lines)
                .forEach(line -> DataRows.send(sink, line, execution.statement().getCharset()));
        return "EXPLAIN";
    }

    /** Returns one plan node, as tools that read PostgreSQL's JSON expect, which holds the lines of the text format. */
    private static String toJson(List<String> lines) {
        return lines.stream()
                .map(ExplainCommand::toJsonString)
                .collect(joining(
                        ",\n      ",
                        "[{\"Plan\": {\n    \"Node Type\": \"Custom Scan\",\n    \"Custom Plan Provider\": \"Shoal\",\n    \"Report\": [\n      ",
                        "]}}]"));
    }

    private static String toJsonString(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            json.append(c < ' ' ? "\\u%04x".formatted((int) c) : c == '"' || c == '\\' ? "\\" + c : String.valueOf(c));
        }
        return json.append('"').toString();
    }
}

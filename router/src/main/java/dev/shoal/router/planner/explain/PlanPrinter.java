package dev.shoal.router.planner.explain;

import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.PlanStrategy;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.RowEstimator;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints a plan as one tree, in which each intermediate result stands under the first operator that reads it. */
public final class PlanPrinter {
    /** The most characters in a line, unless the output is verbose. */
    public static final int MAX_LINE_LENGTH = 120;

    private static final int MIN_LABEL_LENGTH = 40;

    private final StepBuilder steps;
    private final PlanObserver observer;
    private final boolean verbose;
    private final boolean showsEstimates;
    private final RowEstimator estimator;
    private final OperatorLabels labels = new OperatorLabels();
    private final Set<Integer> printedIds = new HashSet<>();

    /** @param suffix text after the label that is never cut off */
    private record Node(String label, String suffix, List<Node> children) {
        Node(String label, List<Node> children) {
            this(label, "", children);
        }
    }

    /** @param verbose whether to show the SQL of each step, and labels of any length */
    public PlanPrinter(
            StepBuilder steps, Metadata metadata, PlanObserver observer, boolean verbose, boolean showsEstimates) {
        this.steps = steps;
        this.observer = observer;
        this.verbose = verbose;
        this.showsEstimates = showsEstimates;
        this.estimator = new RowEstimator(metadata, intermediate -> steps.getFragment(intermediate.source()));
    }

    /** Returns the lines of a plan. The first names its strategy, or the command of a write. */
    public List<String> print(Plan plan) {
        Node root =
                switch (plan) {
                    case Plan.Read read ->
                        new Node(
                                "Shoal: "
                                        + (resolve(read.step()) instanceof Step.Routed
                                                        ? PlanStrategy.SINGLE_SHARD
                                                        : read.strategy())
                                                .label(),
                                describeStep(read.step(), null));
                    case Plan.Write write ->
                        new Node("Shoal: " + write.command().split(" ", 2)[0], describeWrite(write.step()));
                };
        List<String> lines = new ArrayList<>();
        appendLines(root, "", lines);
        return lines;
    }

    /** Returns a template with each shard under its table's name. */
    public static String toText(SqlTemplate template) {
        return template.render(part ->
                part instanceof SqlTemplate.Rows rows ? rows.intermediate().name() : part.sql());
    }

    /** Cuts a line to {@code maxLength} characters. */
    public static String abbreviate(String line, int maxLength) {
        return line.codePointCount(0, line.length()) <= maxLength
                ? line
                : line.substring(0, line.offsetByCodePoints(0, maxLength - 3)) + "...";
    }

    private void appendLines(Node node, String indent, List<String> lines) {
        String label = node.label.strip().replaceAll("\\s*\\R\\s*", " ");
        int room = Math.max(MIN_LABEL_LENGTH, MAX_LINE_LENGTH - indent.length() - node.suffix.length());
        lines.add(indent + (verbose ? label : abbreviate(label, room)) + node.suffix);
        node.children.forEach(child -> appendLines(child, indent + "  ", lines));
    }

    private Step resolve(Step step) {
        return step instanceof Step.Routed routed
                        && routed.otherwise() != null
                        && !observer.usesOneShardGroup(routed.route())
                ? routed.otherwise()
                : step;
    }

    private List<Node> describeStep(Step planned, @Nullable Intermediate result) {
        Step step = resolve(planned);
        List<Node> inputs = new ArrayList<>();
        if (step instanceof Step.LockRows lock) {
            inputs.add(new Node(
                    "Candidates, without locks",
                    describeStep(lock.locking().candidates(), lock.locking().batch())));
            inputs.add(new Node(
                    "Repeated until enough rows are locked",
                    describeStep(lock.locking().lockStep(), lock.locking().batch())));
        }
        steps.getFragment(step).ifPresent(fragment -> inputs.add(describeOperator(fragment)));
        inputs.addAll(describeUnprinted(step.intermediates()));
        return withDetails(observer.observeStep(step, result), getSql(step), inputs);
    }

    private List<Node> withDetails(List<String> details, Optional<String> sql, List<Node> inputs) {
        List<Node> nodes = new ArrayList<>(
                details.stream().map(line -> new Node(line, List.of())).toList());
        sql.filter(text -> verbose).ifPresent(text -> nodes.add(new Node("SQL: " + text, List.of())));
        nodes.addAll(inputs);
        return nodes;
    }

    private static Optional<String> getSql(Step step) {
        return switch (step) {
            case Step.OnShards shards ->
                Optional.of(toText(shards.head()) + toText(shards.body()) + toText(shards.tail()));
            case Step.CountDistinct counts -> {
                DistinctAggregateQuery.Wrapping wrapping = counts.query().around(null, false);
                yield getSql(counts.inputs()).map(inputs -> wrapping.head() + inputs + wrapping.tail());
            }
            case Step.MergeSorted sorted -> getSql(sorted.tasks());
            case Step.OnCoordinator local -> Optional.of(toText(local.sql()));
            case Step.Routed routed -> Optional.of(toText(routed.route().template()));
            case Step.Refused refused -> throw ShoalException.refuse(refused.cause(), refused.hint());
            case Step.LockRows lock -> Optional.empty();
            case Step.Supplied supplied -> Optional.empty();
        };
    }

    private List<Node> describeUnprinted(Stream<Intermediate> intermediates) {
        List<Node> nodes = new ArrayList<>();
        for (Intermediate intermediate : intermediates.toList()) {
            if (!printedIds.contains(intermediate.id())) {
                nodes.add(describeIntermediate(intermediate, ""));
            }
        }
        return nodes;
    }

    private Node describeIntermediate(Intermediate intermediate, String suffix) {
        String name = "Intermediate " + intermediate.id();
        if (!printedIds.add(intermediate.id())) {
            return new Node(name, suffix, List.of());
        }
        List<Node> children = new ArrayList<>(describeStep(intermediate.source(), intermediate));
        Optional<Exchange> exchange = steps.getExchange(intermediate);
        exchange.map(Exchange::reason)
                .filter(reason -> !reason.isEmpty())
                .ifPresent(reason -> children.addFirst(new Node("Reason: " + reason, List.of())));
        String kind = exchange.map(labels::createLabel)
                .orElse(intermediate.source() instanceof Step.Supplied ? "Supplied as the statement runs" : "Merge");
        return new Node(name + ": " + kind, suffix, children);
    }

    private Node describeOperator(Operator operator) {
        String suffix = showsEstimates ? "  (rows=" + Math.round(estimator.estimateRows(operator)) + ")" : "";
        if (operator instanceof IntermediateScan scan) {
            return describeIntermediate(scan.intermediate(), suffix);
        }
        List<Node> children = new ArrayList<>();
        operator.inputs().forEach(input -> children.add(describeOperator(input)));
        if (operator instanceof Project project
                && project.expressions().stream().allMatch(Scalar.ColumnRef.class::isInstance)) {
            labels.createLabel(project);
            return children.getFirst();
        }
        String label = labels.createLabel(operator);
        for (Scalar.Subquery subquery : Scalars.getSubqueries(operator.expressions())) {
            children.add(
                    new Node(labels.getSubqueryName(subquery.query()), List.of(describeOperator(subquery.query()))));
        }
        return new Node(label, suffix, children);
    }

    private List<Node> describeWrite(DmlStep step) {
        return switch (step) {
            case DmlStep.OnShards write ->
                describeShardWrite(step, write.target(), write.route().template(), List.of());
            case DmlStep.OnOneShard whole ->
                whole.otherwise() == null || observer.usesOneShardGroup(whole.route())
                        ? describeStep(new Step.Routed(whole.route(), null), null)
                        : describeWrite(whole.otherwise());
            case DmlStep.Colocated colocated ->
                Operators.concat(
                        describeWrite(colocated.inPlace()),
                        List.of(new Node(
                                "The rows pass through the router if the shards cannot write on the statement's snapshot",
                                List.of())));
            case DmlStep.ByAddress addressed ->
                List.of(new Node(
                        "Find rows of " + addressed.relation().name().name() + " by "
                                + (addressed.usesPrimaryKey() ? "primary key" : "ctid"),
                        describeWrite(addressed.write())));
            case DmlStep.WithParameters computed ->
                describeShardWrite(
                        step,
                        ((DmlStep.Values) computed.write()).target(),
                        ((DmlStep.Values) computed.write()).whole().template(),
                        List.of(new Node("Values computed first", describeStep(computed.source(), null))));
            case DmlStep.Values values ->
                values.otherwise() == null || observer.canPartition(values)
                        ? describeShardWrite(
                                step, values.target(), values.whole().template(), List.of())
                        : describeWrite(values.otherwise());
            case DmlStep.Routed routed -> {
                printedIds.add(routed.rows().id());
                Node source = new Node(
                        routed.load() == null ? "Route rows as arrays" : "Route rows by COPY",
                        describeStep(routed.source(), null));
                yield describeShardWrite(step, routed.target(), routed.sql(), List.of(source));
            }
            case DmlStep.OnCoordinator write -> describeStep(new Step.OnCoordinator(write.sql(), true, false), null);
            case DmlStep.Query query -> describeStep(query.step(), null);
            case DmlStep.Series series -> {
                List<Node> parts = new ArrayList<>();
                for (DmlStep.Part part : series.parts()) {
                    parts.add(new Node(
                            part.into() == null
                                    ? "Part"
                                    : "Part, stored as Intermediate "
                                            + part.into().id(),
                            describeWrite(part.step())));
                    Optional.ofNullable(part.into()).ifPresent(rows -> printedIds.add(rows.id()));
                }
                yield parts;
            }
        };
    }

    private List<Node> describeShardWrite(DmlStep step, DmlStep.Target target, SqlTemplate sql, List<Node> sources) {
        List<Node> inputs = Operators.concat(sources, describeUnprinted(sql.intermediates()));
        String label = "Modify " + target.table().name().name();
        return List.of(new Node(label, withDetails(observer.observeWrite(step), Optional.of(toText(sql)), inputs)));
    }
}

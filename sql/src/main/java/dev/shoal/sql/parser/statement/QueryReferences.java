package dev.shoal.sql.parser.statement;

import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The relations, functions and columns that the query in a statement names. */
public final class QueryReferences {
    private static final String CATALOG_SCHEMA = "pg_catalog";

    private final Statement statement;
    private final int queryOffset;
    private final SyntaxNode tree;

    private QueryReferences(Statement statement, int queryOffset, SyntaxNode tree) {
        this.statement = statement;
        this.queryOffset = queryOffset;
        this.tree = tree;
    }

    /** Empty for a statement that evaluates no query, or whose query has a syntax error. */
    public static Optional<QueryReferences> parse(Statement statement) {
        Span span =
                switch (StatementParser.parseStatement(statement)) {
                    case ParsedStatement.QueryStatement query -> query.span();
                    case CursorStatement.Declare declare -> declare.query();
                    case ParsedStatement.CreateTableAs create
                    when create.query() instanceof ParsedStatement.QueryStatement -> create.querySpan();
                    default -> null;
                };
        try {
            return Optional.ofNullable(span)
                    .map(query -> new QueryReferences(
                            statement, query.start(), WriteParser.parseWriteOrQuery(statement.slice(query))));
        } catch (UnsupportedSyntaxException | StackOverflowError e) {
            return Optional.empty();
        }
    }

    public boolean namesAnyColumn(Set<String> columnNames) {
        return tree.findAll(Expression.ColumnName.class).stream()
                .anyMatch(column -> columnNames.contains(column.names().getLast()));
    }

    /** Whether the outermost query is a SELECT with a {@code *} that covers a relation of this name in its FROM list. */
    public boolean selectsAllColumnsOf(String relationName) {
        if (!(tree instanceof Query query && query.body() instanceof Select select)) {
            return false;
        }
        Set<String> aliases = select.from().stream()
                .flatMap(item -> item.findAll(FromItem.Table.class).stream())
                .filter(table -> table.name().getLast().equals(relationName))
                .map(table ->
                        table.alias() == null ? relationName : table.alias().name())
                .collect(Collectors.toSet());
        return !aliases.isEmpty()
                && select.targets().stream()
                        .anyMatch(target -> target.expression() instanceof Expression.Star star
                                && (star.qualifier().isEmpty()
                                        || aliases.contains(star.qualifier().getLast())));
    }

    /**
     * Returns the statement with some system relations and functions replaced by those of the same names in {@code newSchema}, or
     * empty if it names none of them. The target of a write stays.
     *
     * @param isReplacedRelation takes the schema, which is {@code pg_catalog} for an unqualified name, and the relation's name
     * @param isReplacedFunction takes the name of a function of {@code pg_catalog}
     */
    public Optional<String> redirect(
            String newSchema, BiPredicate<String, String> isReplacedRelation, Predicate<String> isReplacedFunction) {
        Set<String> cteNames =
                tree.findAll(Query.Cte.class).stream().map(Query.Cte::name).collect(Collectors.toSet());
        Set<Span> writeTargets = tree.findAll(WriteStatement.class).stream()
                .map(write -> write.target().span())
                .collect(Collectors.toSet());
        TextSplicer splicer = new TextSplicer(statement.text());
        for (FromItem.Table table : tree.findAll(FromItem.Table.class)) {
            List<String> name = table.name();
            if (isReplacedRelation.test(getSchema(name), name.getLast())
                    && !writeTargets.contains(table.span())
                    && (name.size() > 1 || !cteNames.contains(name.getLast()))) {
                splicer.replace(shift(table.relationSpan()), Quote.qualified(newSchema, name.getLast()));
            }
        }
        for (Expression.ColumnName column : tree.findAll(Expression.ColumnName.class)) {
            List<String> relation = column.names().subList(0, column.names().size() - 1);
            if (relation.size() > 1 && isReplacedRelation.test(getSchema(relation), relation.getLast())) {
                splicer.replace(
                        shift(column.span()),
                        Quote.qualified(relation.getLast(), column.names().getLast()));
            }
        }
        for (FunctionCall call : tree.findAll(FunctionCall.class)) {
            if (getSchema(call.name()).equals(CATALOG_SCHEMA) && isReplacedFunction.test(call.getSimpleName())) {
                splicer.replace(shift(call.nameSpan()), Quote.qualified(newSchema, call.getSimpleName()));
            }
        }
        return splicer.isEdited() ? Optional.of(splicer.render()) : Optional.empty();
    }

    private static String getSchema(List<String> name) {
        return name.size() == 1 ? CATALOG_SCHEMA : name.get(name.size() - 2);
    }

    private Span shift(Span span) {
        return new Span(span.start() + queryOffset, span.end() + queryOffset);
    }
}

package dev.shoal.sql.parser;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Finds the value expressions in calls whose arguments are separated by key words: EXTRACT, SUBSTRING, TRIM, and the XML
 * and SQL/JSON functions. The key words themselves stay in the statement's text, and are not represented.
 */
final class SpecialFormParser {
    private static final Set<String> SPECIAL = Keywords.words("""
            coalesce nullif greatest least grouping merge_action extract normalize overlay position substring trim
            xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize
            xmltable json json_array json_exists json_object json_query json_scalar json_serialize json_table json_value""");

    /** After an expression, these are followed by another. */
    private static final Set<String> SEPARATORS = Keywords.words("placing from for in similar escape value default");

    private final TokenStream in;
    private final String function;
    private final List<Expression> values = new ArrayList<>(2);

    private SpecialFormParser(TokenStream in, String function) {
        this.in = in;
        this.function = function;
    }

    static FunctionCall.Syntax getSyntax(String word) {
        if (word.equals("json_arrayagg") || word.equals("json_objectagg")) {
            return FunctionCall.Syntax.SPECIAL_AGGREGATE;
        }
        return SPECIAL.contains(word) ? FunctionCall.Syntax.SPECIAL : FunctionCall.Syntax.FUNCTION;
    }

    static CallParser.Arguments parseArguments(TokenStream in, String function) {
        return new SpecialFormParser(in, function).parse();
    }

    private CallParser.Arguments parse() {
        List<Query.SortItem> order = List.of();
        parseFirstArgument();
        while (!in.atEnd()) {
            if (in.at("order", "by")) {
                order = SelectParser.parseOrderBy(in);
            } else if (in.accept("returning") || in.accept("as")) {
                skipTypeOrLabel();
            } else if (in.accept("columns")) {
                parseColumnDefinitions();
            } else if (in.accept("passing")) {
                skipPassingMechanism();
                addValue();
            } else if (!skipPassingMechanism() && (in.next() instanceof Token token && isSeparator(token))) {
                addValueAfter(token);
            }
        }
        return new CallParser.Arguments(false, values, order);
    }

    private static boolean isSeparator(Token token) {
        return token.is(",") || token.is(":") || Keywords.isIn(SEPARATORS, token);
    }

    private void parseFirstArgument() {
        switch (function) {
            case "extract" -> in.next();
            case "xmlelement", "xmlpi" -> {
                in.expect("name");
                in.name();
            }
            case "xmlparse", "xmlserialize" -> {
                in.next();
                addValue();
            }
            case "position" -> values.add(ExpressionParser.parseRestricted(in));
            default -> {
                if (function.equals("trim")) {
                    in.acceptAny("both", "leading", "trailing");
                }
                if (function.equals("json_array") && SelectParser.isAtQuery(in)) {
                    Query query = SelectParser.parseQuery(in);
                    values.add(new Expression.Subquery(query.span(), Expression.Subquery.Kind.JSON_ARRAY, query));
                } else if (!in.atEnd() && !in.at("from") && !in.at("returning") && !in.at("default")) {
                    addValue();
                }
            }
        }
    }

    private void addValueAfter(Token separator) {
        if (function.equals("normalize")) {
            in.next();
        } else if (function.equals("xmlroot")) {
            if (in.accept("version") && !in.accept("no", "value")) {
                addValue();
            }
        } else if (!(separator.is(",") && function.equals("xmlnamespaces") && in.at("default"))) {
            addValue();
        }
    }

    private void addValue() {
        int mark = in.position();
        Expression value = CallParser.parseArgument(in);
        if ((function.equals("xmlforest") || function.equals("xmlattributes")) && in.accept("as")) {
            String label = in.name();
            value = new Expression.NamedArgument(in.spanFrom(mark), label, false, value);
        }
        values.add(value);
    }

    private void skipTypeOrLabel() {
        if (Keywords.isFunctionName(in.peek(0))) {
            TypeParser.parseTypeName(in);
        } else {
            in.name();
        }
    }

    private boolean skipPassingMechanism() {
        return in.accept("by", "ref") || in.accept("by", "value");
    }

    /** The paths and defaults of JSON_TABLE are constants, but those of XMLTABLE are expressions. */
    private void parseColumnDefinitions() {
        if (in.skipParentheses()) {
            return;
        }
        do {
            in.name();
            if (!in.accept("for", "ordinality")) {
                TypeParser.parseTypeName(in);
            }
            while (!in.atEnd() && !in.at(",")) {
                if (in.acceptAny("path", "default")) {
                    values.add(ExpressionParser.parseComparison(in));
                } else {
                    in.next();
                }
            }
        } while (in.accept(","));
    }
}

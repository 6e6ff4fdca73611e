package dev.shoal.router.session.command;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.PreparedStatementRegistry.Expansion;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.PreparedStatementCommand;
import dev.shoal.sql.lexer.Statement;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** PREPARE, DEALLOCATE, and the evaluation of EXECUTE's arguments. */
final class PrepareCommands {

    private final SessionState session;

    PrepareCommands(SessionState session) {
        this.session = session;
    }

    String prepare(Statement statement, PreparedStatementCommand.Prepare prepare) {
        // The coordinator checks the grammar.
        session.describe(statement.text(), new int[0]);
        int[] types = new int[0];
        if (!prepare.parameterTypes().isEmpty()) {
            String sql = buildSelect(prepare.parameterTypes().stream()
                    .map(type -> "NULL::" + statement.text(type))
                    .toList());
            types = session.describe(sql, types).fields().stream()
                    .mapToInt(StatementDescription.Field::type)
                    .toArray();
            for (int i = 0; i < types.length; i++) {
                // The SELECT has resolved this pseudo-type to text, whereas PREPARE infers the type from its use.
                types[i] = statement.text(prepare.parameterTypes().get(i)).equalsIgnoreCase("unknown") ? 0 : types[i];
            }
        }
        session.preparedStatements.add(
                prepare.name(),
                new PreparedStatement(statement.slice(prepare.query()), types, true),
                statement.text(),
                true);
        return "PREPARE";
    }

    String deallocate(PreparedStatementCommand.Deallocate deallocate) {
        String name = deallocate.name();
        if (name == null) {
            session.preparedStatements.clear();
            return "DEALLOCATE ALL";
        }
        session.preparedStatements.get(name);
        session.preparedStatements.remove(name);
        return "DEALLOCATE";
    }

    /** Has the coordinator evaluate the arguments of an EXECUTE. */
    List<ParameterValue> evaluateArguments(Expansion expansion) {
        int[] types = expansion.prepared().types;
        if (types.length == 0) {
            return List.of();
        }
        if (types.length != expansion.arguments().size()) {
            throw ShoalException.of(
                            SqlState.SYNTAX_ERROR,
                            "wrong number of parameters for prepared statement \"" + expansion.name() + "\"")
                    .with(
                            ShoalException.DETAIL,
                            "Expected " + types.length + " parameters but got "
                                    + expansion.arguments().size() + ".");
        }
        session.transaction.beginQuery();
        Backend coordinator = session.joinCoordinator();
        coordinator.markDirty();
        // An EXECUTE of a statement that returns its parameters applies PostgreSQL's own rules to the arguments.
        byte[] name = coordinator
                .pipeline()
                .prepare(
                        buildSelect(IntStream.rangeClosed(1, types.length)
                                .mapToObj(number -> "$" + number)
                                .toList()),
                        Arrays.stream(types)
                                .mapToObj(type -> ParameterValue.of(type, false, null))
                                .toList(),
                        Backend.FIXED);
        String sql = "EXECUTE " + new String(name, StandardCharsets.US_ASCII) + " ("
                + String.join("\n, ", expansion.arguments()) + ")";
        List<ParameterValue> values = new ArrayList<>();
        RowSink collector = (bytes, offset, length) -> {
            int at = offset + 2;
            for (int type : types) {
                int size = Bytes.int32(bytes, at);
                at += 4;
                values.add(ParameterValue.of(type, true, size < 0 ? null : Arrays.copyOfRange(bytes, at, at + size)));
                at += Math.max(size, 0);
            }
        };
        try {
            coordinator.run(sql, List.of(), FormatCodes.BINARY, collector);
        } catch (ShoalException e) {
            throw e.with(ShoalException.POSITION, null);
        }
        return values;
    }

    private static String buildSelect(List<String> items) {
        return items.stream().collect(Collectors.joining(", ", "SELECT ", ""));
    }
}

package dev.shoal.router.session.protocol;

import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/**
 * The FunctionCall message, which drivers use for large objects: an OID, argument formats, arguments as in Bind, and a
 * result format. It runs on the coordinator.
 */
public final class FunctionCallHandler {
    private static final String SIGNATURE =
            "SELECT oid::pg_catalog.regproc, proargtypes FROM pg_catalog.pg_proc WHERE oid = $1";

    private FunctionCallHandler() {}

    public static void run(SessionState session, PortalRunner portalRunner, MessageReader in) {
        session.transaction.checkNotFailed();
        portalRunner.beginCancellableWork();
        session.transaction.beginQuery();
        Backend coordinator =
                session.transaction.getOrBegin().joinUnmarked(session.cluster.coordinator(), AccessMode.WRITE);
        coordinator.markDirty();
        String oid = Integer.toUnsignedString(in.int32());
        Row signature = coordinator.query(SIGNATURE, oid).stream()
                .findFirst()
                .orElseThrow(() ->
                        ShoalException.of(SqlState.UNDEFINED_FUNCTION, "function with OID " + oid + " does not exist"));
        List<String> types = signature.text(1).isEmpty()
                ? List.of()
                : List.of(signature.text(1).split(" "));
        short[] formats = ExtendedQueryHandler.readFormatCodes(in);
        if (in.uint16() != types.size() || (formats.length > 1 && formats.length != types.size())) {
            throw MessageReader.violation("function call message has the wrong number of arguments");
        }
        List<ParameterValue> arguments = new ArrayList<>();
        StringJoiner call = new StringJoiner(", ", "SELECT " + signature.text(0) + "(", ")");
        for (String name : types) {
            int type = Integer.parseUnsignedInt(name);
            int length = in.int32();
            boolean binary = FormatCodes.isBinary(formats, arguments.size());
            arguments.add(
                    length == -1
                            ? ParameterValue.of(type, binary, null)
                            : new ParameterValue(type, binary, in.array(), in.skip(length), length, null));
            call.add("$" + arguments.size());
        }
        coordinator.run(
                call.toString(),
                arguments,
                in.uint16() == 1 ? FormatCodes.BINARY : FormatCodes.TEXT,
                (bytes, offset, length) -> session.output.getWriter().message('V', bytes, offset + 2, length - 2));
        session.transaction.endStatement();
        portalRunner.endCancellableWork();
        portalRunner.commitImplicitTransaction();
    }
}

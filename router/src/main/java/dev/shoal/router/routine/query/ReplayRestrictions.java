package dev.shoal.router.routine.query;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Keywords;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The statements that {@link CallReplayer} cannot attempt more than once without changing their meaning. */
final class ReplayRestrictions {
    /** Volatile functions that change nothing, so that a discarded attempt may have evaluated them. */
    private static final Set<String> HARMLESS_FUNCTIONS =
            Keywords.words("random clock_timestamp timeofday gen_random_uuid uuid_generate_v4 uuidv4 uuidv7");

    private ReplayRestrictions() {}

    static @Nullable ShoalException findRefusal(
            CallingStatement statement, CallRewriter rewriter, CatalogSnapshot catalog) {
        StatementOutline outline = statement.outline();
        List<ResolvedCall> orderedCalls = statement.getOrderedCalls();
        String name = statement.calls().getFirst().routine().signature();
        String hint = "Call the routine in the outermost select list, or in a statement of its own.";
        for (ResolvedCall call : statement.calls()) {
            if (statement.seesStatementWrites(call)) {
                return createVisibilityRefusal(call);
            }
            List<String> volatileNames =
                    new ArrayList<>(statement.findVolatileFunctions(new TokenRange(0, outline.size()), catalog));
            volatileNames.removeAll(HARMLESS_FUNCTIONS);
            volatileNames.addAll(statement.findVolatileFunctions(call.site().range(), catalog));
            if (!volatileNames.isEmpty()) {
                return ShoalException.refuse(
                        name + " uses distributed tables, and cannot be called here beside volatile function "
                                + volatileNames.getFirst() + "()",
                        hint);
            }
            if (!rewriter.hasKnownResultType(call)) {
                return ShoalException.refuse(
                        call.routine().signature()
                                + " uses distributed tables, and returns a record of unknown structure here",
                        "Call it in FROM, with a column definition list.");
            }
            if (!statement.isOrdered(call)
                    && !orderedCalls.isEmpty()
                    && statement.getSummary(call).relationNames().stream()
                            .anyMatch(relation -> statement.mayChange(relation, catalog))) {
                return ShoalException.refuse(
                        call.routine().signature() + " must not see what another routine of the statement writes",
                        hint);
            }
        }
        boolean writes = !statement.findWrittenNames().isEmpty() || outline.is(0, "declare");
        return !orderedCalls.isEmpty() && writes
                ? ShoalException.refuse(
                        orderedCalls.getFirst().routine().signature()
                                + " has side effects on distributed tables, and cannot be"
                                + " called for each row in this part of the statement",
                        hint)
                : null;
    }

    static ShoalException createVisibilityRefusal(ResolvedCall call) {
        return ShoalException.refuse(
                "volatile function " + call.routine().signature() + " reads a table that the calling statement writes,"
                        + " and would see the rows written so far",
                "Declare it STABLE if it changes nothing, or write one row in each statement.");
    }
}

package dev.shoal.router.backend;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Follows the refusals that {@code shoal.refuse} raises on one connection. Each is announced by a notice, which no
 * exception handler can intercept, so a statement whose code caught the error fails nevertheless.
 */
final class RefusalTracker {
    /** The value of the constraint field in the notice and in the error. */
    private static final String REFUSAL_TAG = "shoal_refusal";

    private @Nullable ShoalException announced;

    /** Returns whether {@code notice} announces a refusal, and so is not for the client. */
    boolean acceptNotice(Map<Character, String> notice) {
        if (!REFUSAL_TAG.equals(notice.get(ShoalException.CONSTRAINT))) {
            return false;
        }
        if (announced == null) {
            announced = toRefusal(new ShoalException(notice, null));
        }
        return true;
    }

    /** Returns the error to report in place of the server's {@code error}. */
    ShoalException translateError(ShoalException error) {
        ShoalException refusal = takeRefusal();
        if (refusal != null) {
            return refusal;
        }
        return REFUSAL_TAG.equals(error.field(ShoalException.CONSTRAINT)) ? toRefusal(error) : error;
    }

    /** Returns and clears the refusal that was announced and that no error has followed. */
    @Nullable
    ShoalException takeRefusal() {
        ShoalException refusal = announced;
        announced = null;
        return refusal;
    }

    private static ShoalException toRefusal(ShoalException raised) {
        return raised.with(ShoalException.SEVERITY, "ERROR")
                .with('V', "ERROR")
                .with(ShoalException.WHERE, null)
                .with(ShoalException.SQL_STATE, SqlState.FEATURE_NOT_SUPPORTED.code());
    }
}

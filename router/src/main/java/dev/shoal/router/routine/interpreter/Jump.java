package dev.shoal.router.routine.interpreter;

import org.jspecify.annotations.Nullable;

/** A transfer of control out of a statement. A null {@code label} means the innermost loop. */
record Jump(Kind kind, @Nullable String label) {
    static final Jump RETURN = new Jump(Kind.RETURN, null);

    enum Kind {
        EXIT,
        CONTINUE,
        RETURN
    }

    boolean targetsLoop(@Nullable String loopLabel) {
        return kind != Kind.RETURN && (label == null || label.equals(loopLabel));
    }

    boolean targetsBlock(@Nullable String blockLabel) {
        return kind == Kind.EXIT && label != null && label.equals(blockLabel);
    }
}

package dev.shoal.sql.ast.cluster;

/**
 * A statement whose object is an extension.
 *
 * @param isConditional whether it has IF EXISTS or IF NOT EXISTS
 */
public record ExtensionStatement(Action action, String name, boolean isConditional) {
    public enum Action {
        CREATE,
        ALTER,
        COMMENT,
        DROP
    }
}

package dev.shoal.sql.ast.cluster;

import java.util.List;

/** {@code SECURITY LABEL FOR provider ON TABLE | SCHEMA name IS 'label'}. */
public record SecurityLabelStatement(String provider, boolean isOnSchema, List<String> name, String label) {}

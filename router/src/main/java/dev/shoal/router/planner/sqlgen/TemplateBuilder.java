package dev.shoal.router.planner.sqlgen;

import dev.shoal.router.plan.SqlTemplate;
import java.util.ArrayList;
import java.util.List;

/** Concatenates SQL text and templates. */
public final class TemplateBuilder {
    private final List<SqlTemplate.Part> parts = new ArrayList<>();
    private final StringBuilder text = new StringBuilder();

    /** @param pieces strings, {@link SqlTemplate}s and {@link SqlTemplate.Part}s */
    public static SqlTemplate concat(Object... pieces) {
        TemplateBuilder builder = new TemplateBuilder();
        for (Object piece : pieces) {
            builder.append(piece);
        }
        return builder.build();
    }

    public static SqlTemplate join(String separator, List<SqlTemplate> templates) {
        return new TemplateBuilder().appendAll("", separator, templates).build();
    }

    /** @param piece a string, a {@link SqlTemplate} or a {@link SqlTemplate.Part} */
    public TemplateBuilder append(Object piece) {
        switch (piece) {
            case SqlTemplate template -> template.parts().forEach(this::append);
            case SqlTemplate.Text fixed -> text.append(fixed.sql());
            case SqlTemplate.Part slot -> {
                flushText();
                parts.add(slot);
            }
            default -> text.append((String) piece);
        }
        return this;
    }

    /** Appends nothing, not even {@code prefix}, if there are no templates. */
    public TemplateBuilder appendAll(String prefix, String separator, List<SqlTemplate> templates) {
        for (int i = 0; i < templates.size(); i++) {
            append(i == 0 ? prefix : separator).append(templates.get(i));
        }
        return this;
    }

    public SqlTemplate build() {
        flushText();
        return new SqlTemplate(List.copyOf(parts));
    }

    private void flushText() {
        if (!text.isEmpty()) {
            parts.add(new SqlTemplate.Text(text.toString()));
            text.setLength(0);
        }
    }
}

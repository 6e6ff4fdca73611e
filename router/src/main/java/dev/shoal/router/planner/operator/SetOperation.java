package dev.shoal.router.planner.operator;

import dev.shoal.sql.ast.query.Query;
import java.util.List;

/** A left-associative chain of UNION, INTERSECT or EXCEPT. The columns of its inputs correspond by position. */
public record SetOperation(Query.SetOperation.Kind kind, boolean all, List<Operator> inputs, List<ColumnId> outputs)
        implements Operator {
    public boolean isUnionAll() {
        return all && kind == Query.SetOperation.Kind.UNION;
    }

    @Override
    public Operator map(Mapper mapper) {
        return new SetOperation(kind, all, inputs.stream().map(mapper::mapInput).toList(), mapper.mapColumns(outputs));
    }
}

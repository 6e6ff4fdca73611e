package dev.shoal.router.planner.locking;

import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import java.util.ArrayList;
import java.util.List;

/** FOR KEY SHARE returns a row as the statement's snapshot has it, unless a column of a unique key has changed since. */
final class KeyShareVersions {
    private KeyShareVersions() {}

    /**
     * Returns {@code columns} of the rows that are locked.
     *
     * @param snapshotRows has the values of {@code columns}, in that order, as {@code lockedRows} has too
     */
    static Operator chooseVersions(
            LockedScan scan,
            List<ColumnId> columns,
            Operator snapshotRows,
            Operator lockedRows,
            List<String> keyColumnNames) {
        List<Scalar> matches = new ArrayList<>();
        List<ColumnId> snapshotKey = new ArrayList<>();
        List<ColumnId> lockedKey = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            ColumnId snapshotColumn = snapshotRows.outputs().get(i);
            ColumnId lockedColumn = lockedRows.outputs().get(i);
            if (scan.getIdentity().contains(columns.get(i).toScalar())) {
                matches.add(Scalars.createEquality(snapshotColumn.toScalar(), lockedColumn.toScalar()));
            }
            if (keyColumnNames.contains(columns.get(i).getName())) {
                snapshotKey.add(snapshotColumn);
                lockedKey.add(lockedColumn);
            }
        }
        Scalar isKeyUnchanged = Scalars.create(
                Scalar.Form.CALL, "", "pg_catalog.record_image_eq(ROW(", snapshotKey, "), ROW(", lockedKey, "))");
        List<Assignment> versions = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
            versions.add(new Assignment(
                    columns.get(i),
                    Scalars.create(
                            Scalar.Form.CASE,
                            "",
                            "CASE WHEN ",
                            isKeyUnchanged,
                            " THEN ",
                            snapshotRows.outputs().get(i),
                            " ELSE ",
                            lockedRows.outputs().get(i),
                            " END")));
        }
        return new Project(
                Filter.create(new Join(Join.Kind.INNER, snapshotRows, lockedRows, List.of()), matches), versions);
    }
}

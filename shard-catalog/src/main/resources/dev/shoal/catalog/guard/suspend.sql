-- While a table with rows refers to a shell, the coordinator cannot validate the foreign key. It stays true, since
-- neither side can change, and is marked with this comment until both sides are distributed.
CREATE OR REPLACE FUNCTION shoal.get_deferred_validation_comment() RETURNS text
LANGUAGE sql IMMUTABLE RETURN 'Not validated until this table is distributed too';

CREATE OR REPLACE FUNCTION shoal.get_constraint_definition(constraint_oid oid) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN obj_description(constraint_oid, 'pg_constraint') = shoal.get_deferred_validation_comment()
    THEN regexp_replace(pg_get_constraintdef(constraint_oid), ' NOT VALID$', '')
    ELSE pg_get_constraintdef(constraint_oid) END;

CREATE OR REPLACE FUNCTION shoal.restore_foreign_key(
    referrer regclass, referenced regclass, name name, definition text, remark text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF shoal.is_distributed(referenced) AND NOT shoal.is_distributed(referrer) AND definition !~ ' NOT VALID$' THEN
        IF shoal.has_rows(referrer) THEN
            definition := definition || ' NOT VALID';
            remark := shoal.get_deferred_validation_comment();
        END IF;
    END IF;
    EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I %s', referrer, name, definition);
    EXECUTE format('COMMENT ON CONSTRAINT %I ON %s IS %L', name, referrer, remark);
END $$;

-- Suspends what would interfere with copying the rows of some tables, and with emptying or filling those in rewritten.
-- Returns the statements that restore it all.
CREATE OR REPLACE FUNCTION shoal.suspend(copied oid[], rewritten oid[]) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    step record;
BEGIN
    FOR step IN
        WITH family AS (SELECT unnest(rewritten) AS oid UNION SELECT pg_partition_ancestors(unnest(rewritten)))
        SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', oid::regclass) AS suspend,
            format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', oid::regclass) AS restore
        FROM pg_class WHERE oid = ANY (copied || rewritten) AND relforcerowsecurity AND row_security_active(oid)
        UNION ALL
        SELECT format('ALTER TABLE %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
            format('ALTER TABLE %s ENABLE %s TRIGGER %I', tgrelid::regclass,
                CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname)
        FROM pg_trigger WHERE tgrelid = ANY (rewritten) AND NOT tgisinternal AND tgenabled <> 'D'
        -- Old rows may violate a constraint that is NOT VALID.
        UNION ALL
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L', conrelid::regclass,
                conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint'))
        FROM pg_constraint
        WHERE conrelid = ANY (ARRAY(TABLE family)) AND contype IN ('c', 'n') AND NOT convalidated AND coninhcount = 0
        UNION ALL
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
            format('SELECT shoal.restore_foreign_key(%L, %L, %L, %L, %L)', conrelid::regclass, confrelid::regclass, conname,
                shoal.get_constraint_definition(oid), nullif(obj_description(oid, 'pg_constraint'), shoal.get_deferred_validation_comment()))
        FROM pg_constraint
        WHERE contype = 'f' AND conparentid = 0 AND (conrelid IN (TABLE family) OR confrelid IN (TABLE family))
            AND cardinality(rewritten) > 0
    LOOP
        EXECUTE step.suspend;
        RETURN NEXT step.restore;
    END LOOP;
END $$;

-- Locks a table whose rows are about to be copied, and says whether it may have any.
CREATE OR REPLACE FUNCTION shoal.lock_rows(target regclass) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', target);
    RETURN pg_relation_size(target) > 0;
END $$;

-- A copy must see every committed row.
CREATE OR REPLACE FUNCTION shoal.require_all_rows_visible(target regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') NOT LIKE 'read %'
        AND (SELECT age(xmin) > 0 FROM pg_type WHERE typrelid = target) THEN
        PERFORM shoal.refuse(format('the rows of %s cannot be moved under a snapshot that may miss some', target),
            'Run the statement in a READ COMMITTED transaction.');
    ELSIF row_security_active(target) THEN
        PERFORM shoal.refuse(format('row security hides rows of %s that must be copied', target),
            'Run the statement as a member of the role that owns the table.');
    END IF;
END $$;

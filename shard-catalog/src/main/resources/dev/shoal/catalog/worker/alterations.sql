-- Changes whose statements depend on what this worker's catalogs hold. They run with the caller's privileges.

-- Gives a member exactly these grants of a role. A grant whose grantor cannot act here is made in the caller's name.
-- The worker's own grant of ADMIN to the role's creator stays, since only a superuser could revoke it.
CREATE OR REPLACE FUNCTION shoal.set_membership(role_name text, member_name text, grants jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    role_oid oid := to_regrole(role_name);
    member_oid oid := to_regrole(member_name);
    has_options bool := current_setting('server_version_num')::int >= 160000;
    held record;
    expected record;
    statement text;
BEGIN
    FOR held IN
        SELECT * FROM shoal.list_memberships(member_oid) m
        WHERE granted_role = role_oid AND NOT grants @> jsonb_build_array(jsonb_build_object(
            'grantor', nullif(grantor, 10)::regrole::text) || CASE WHEN has_options THEN '{}'::jsonb
                ELSE jsonb_build_object('has_admin', has_admin) END)
    LOOP
        BEGIN
            EXECUTE format('REVOKE %s FROM %s %s', role_name, member_name,
                CASE WHEN has_options THEN format('GRANTED BY %s CASCADE', held.grantor::regrole) END);
        EXCEPTION WHEN insufficient_privilege THEN
            CONTINUE;
        END;
    END LOOP;
    FOR expected IN
        SELECT * FROM jsonb_to_recordset(grants) g (grantor text, has_admin bool, has_inherit bool, has_set bool)
        WHERE NOT EXISTS (SELECT FROM shoal.list_memberships(member_oid) m
            WHERE m.granted_role = role_oid AND nullif(m.grantor, 10)::regrole::text IS NOT DISTINCT FROM g.grantor
                AND (m.has_admin, m.has_inherit, m.has_set) = (g.has_admin, g.has_inherit, g.has_set))
    LOOP
        statement := format('GRANT %s TO %s %s', role_name, member_name, CASE
            WHEN has_options THEN format('WITH ADMIN %s, INHERIT %s, SET %s', expected.has_admin::text,
                expected.has_inherit::text, expected.has_set::text)
            WHEN expected.has_admin THEN 'WITH ADMIN OPTION' END);
        IF NOT expected.has_admin AND has_options THEN
            PERFORM shoal.execute_optional(format('REVOKE ADMIN OPTION FOR %s FROM %s %s CASCADE', role_name, member_name,
                'GRANTED BY ' || expected.grantor));
        END IF;
        BEGIN
            EXECUTE concat(statement, ' GRANTED BY ' || expected.grantor);
        EXCEPTION WHEN insufficient_privilege OR invalid_grant_operation THEN
            EXECUTE statement;
        END;
    END LOOP;

    SELECT m.grantor INTO held FROM shoal.list_memberships(member_oid) m, (
        SELECT bool_or(has_admin), bool_or(has_inherit), bool_or(has_set)
        FROM jsonb_to_recordset(grants) g (has_admin bool, has_inherit bool, has_set bool)) e (has_admin, has_inherit, has_set)
    WHERE m.granted_role = role_oid AND (m.has_inherit AND e.has_inherit IS NOT TRUE OR m.has_set AND e.has_set IS NOT TRUE
        OR m.has_admin AND e.has_admin IS NOT TRUE AND (m.grantor <> 10 OR NOT has_options));
    IF FOUND THEN
        PERFORM shoal.refuse(
            format('on a worker, role %s is a member of %s by a grant of %s, which role %I cannot revoke',
                member_name, role_name, held.grantor::regrole, current_user),
            format('Run the statement as %s or as a superuser.', held.grantor::regrole));
    END IF;
END $$;

-- Naming an option without a value removes it.
CREATE OR REPLACE FUNCTION shoal.set_dictionary_options(dictionary regdictionary, options text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('ALTER TEXT SEARCH DICTIONARY %s (%s)', dictionary, concat_ws(', ', (
        SELECT string_agg(option[1], ', ') FROM pg_ts_dict,
            regexp_matches(dictinitoption, '(\w+|(?:"[^"]*")+) = (?:E?(?:''[^'']*'')+|[^,]*)', 'g') option
        WHERE oid = dictionary), options));
END $$;

-- states maps "constraint name:trigger function OID" to a value of tgenabled. The other internal triggers are enabled.
CREATE OR REPLACE FUNCTION shoal.set_internal_trigger_states(shard regclass, states jsonb) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE ONLY %s %s TRIGGER %I', shard, shoal.get_trigger_state_clause(state), tgname)
        FROM pg_trigger, LATERAL (SELECT
            coalesce(states ->> concat(shoal.get_root_constraint_name(tgconstraint), ':', tgfoid), 'O')::"char") s (state)
        WHERE tgrelid = shard AND tgisinternal AND tgenabled <> state
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- A shard's NOT NULL constraints have names of its server's choice.
CREATE OR REPLACE FUNCTION shoal.validate_not_null(shard regclass, column_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE (SELECT format('ALTER TABLE %s VALIDATE CONSTRAINT %I', shard, conname)
        FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
        WHERE conrelid = shard AND contype = 'n' AND attname = column_name);
END $$;

-- PostgreSQL 18 refuses a new expression for a virtual column while the table has a CHECK, such as that of its hash range.
CREATE OR REPLACE FUNCTION shoal.set_expression(shard regclass, column_name name, expression text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    range_constraint constant name := 'shoal_hash_range';
    definition text := (SELECT pg_get_constraintdef(oid) FROM pg_constraint
        WHERE conrelid = shard AND conname = range_constraint
            AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = shard AND attname = column_name AND attgenerated = 'v'));
    path regclass[] := ARRAY(
        SELECT relid FROM pg_partition_ancestors(shard) WITH ORDINALITY WHERE relid <> shard ORDER BY ordinality DESC) || shard;
    member regclass;
BEGIN
    FOR member IN SELECT unnest(path) WHERE definition IS NOT NULL LOOP
        EXECUTE format('ALTER TABLE ONLY %s DROP CONSTRAINT %I', member, range_constraint);
    END LOOP;
    EXECUTE format('ALTER TABLE ONLY %s ALTER %I SET EXPRESSION AS (%s)', shard, column_name, expression);
    IF definition IS NOT NULL THEN
        EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I %s', path[1], range_constraint, definition);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION shoal.rename_inherited_constraint(shard regclass, root_name name, new_name name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old_name name := (SELECT conname FROM pg_constraint
        WHERE conrelid = shard AND conparentid <> 0 AND shoal.get_root_constraint_name(oid) = root_name);
BEGIN
    IF old_name <> new_name THEN
        EXECUTE format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', shard, old_name, new_name);
    END IF;
END $$;

-- For a change whose effect on stored rows is unknown.
CREATE OR REPLACE FUNCTION shoal.require_empty(shard regclass, cause text, hint text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (shoal.lock_and_count(shard)).total > 0 THEN
        PERFORM shoal.refuse(cause, hint);
    END IF;
END $$;

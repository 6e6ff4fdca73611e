-- The parts of shared objects that ALTER can change.

-- The tables in which an extension keeps users' rows for its functions to read, as PostGIS does in spatial_ref_sys. Only
-- those that every role may read are propagated, since their rows become part of the extension's definition.
CREATE OR REPLACE FUNCTION shoal.list_configuration_tables() RETURNS TABLE (extension_oid oid, relation regclass, condition text)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT e.oid, t.oid::regclass, t.condition FROM pg_extension e, unnest(extconfig, extcondition) t (oid, condition)
    WHERE (SELECT relkind = 'r' AND NOT relrowsecurity AND has_table_privilege('public', c.oid, 'SELECT')
            AND has_schema_privilege('public', relnamespace, 'USAGE') FROM pg_class c WHERE c.oid = t.oid)
        -- Its rows are jobs, which every node would run.
        AND extname <> 'pg_cron';
END $$;

CREATE OR REPLACE FUNCTION shoal.list_configuration_dependents(owning_key text, extension oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    target record;
    user_rows text;
    deletion text;
BEGIN
    FOR target IN SELECT * FROM shoal.list_configuration_tables() WHERE extension_oid = extension LOOP
        EXECUTE format('SELECT array_agg(ROW(t.*)::text ORDER BY ROW(t.*)::text)::text FROM (SELECT * FROM %s %s) t',
            target.relation, target.condition) INTO user_rows;
        deletion := shoal.template('DELETE FROM %s %s', target.relation::text, target.condition);
        CONTINUE WHEN user_rows IS NULL;
        RETURN NEXT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', 'rows:' || target.relation::oid,
            'version', md5(user_rows), 'undo', deletion, 'apply', deletion || shoal.template(
                '; INSERT INTO %1$s SELECT * FROM unnest(%2$L::%1$s[])', target.relation::text, user_rows));
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION shoal.list_object_dependents(owning_key text, class_oid oid, object_oid oid) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    CASE class_oid::regclass::text
    WHEN 'pg_type' THEN
        RETURN QUERY SELECT shoal.list_type_dependents(owning_key, t) FROM pg_type t WHERE oid = object_oid;
    WHEN 'pg_extension' THEN
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'LABEL', 'scope', 'EXISTING', 'key', key,
            'apply', shoal.template('ALTER EXTENSION {it} %s', action))
        FROM pg_extension, LATERAL (VALUES
            ('version:' || extversion, 'UPDATE TO ' || quote_literal(extversion)),
            ('schema:' || extnamespace, 'SET SCHEMA ' || extnamespace::regnamespace)) facet (key, action)
        WHERE oid = object_oid;
        RETURN QUERY SELECT shoal.list_configuration_dependents(owning_key, object_oid);
    WHEN 'pg_operator' THEN
        -- The other operator of a pair gets its link when the pair is created. From version 17, ALTER can add one.
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'scope', 'EXISTING', 'key', 'options',
            'version', (oprrest::oid, oprjoin::oid, oprcom, oprnegate, oprcanhash, oprcanmerge)::text,
            'revise', shoal.template('ALTER OPERATOR {it} SET (%s)', concat_ws(', ',
                'restrict = ' || coalesce(shoal.function_name(oprrest), 'NONE'),
                'join = ' || coalesce(shoal.function_name(oprjoin), 'NONE'),
                CASE WHEN current_setting('server_version_num')::int >= 170000 THEN nullif(concat_ws(', ',
                    'commutator = ' || shoal.operator_name(oprcom), 'negator = ' || shoal.operator_name(oprnegate),
                    CASE WHEN oprcanhash THEN 'hashes' END, CASE WHEN oprcanmerge THEN 'merges' END), '') END)))
        FROM pg_operator WHERE oid = object_oid;
    WHEN 'pg_opfamily' THEN
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', 'member:' || m.member,
            'apply', shoal.template('ALTER OPERATOR FAMILY {it} ADD %s', m.definition),
            'undo', shoal.template('ALTER OPERATOR FAMILY {it} DROP %s', m.slot))
        FROM shoal.list_operator_members(class_oid, object_oid) m;
    WHEN 'pg_opclass' THEN
        -- An access method may assign a member that is added to the family to a class.
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'scope', 'EXISTING', 'key', 'member:' || m.member,
            'apply', shoal.template('ALTER OPERATOR FAMILY %s ADD %s',
                (pg_identify_object('pg_opfamily'::regclass, opcfamily, 0)).identity, m.definition))
        FROM pg_opclass, shoal.list_operator_members(class_oid, object_oid) m WHERE oid = object_oid;
    WHEN 'pg_ts_dict' THEN
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'scope', 'EXISTING', 'key', 'options',
            'version', concat('(', dictinitoption, ')'),
            'revise', shoal.template('SELECT shoal.set_dictionary_options({it_text}, %L)', dictinitoption))
        FROM pg_ts_dict WHERE oid = object_oid;
    WHEN 'pg_ts_config' THEN
        RETURN QUERY
        SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', 'mapping:' || t.alias,
            'version', array_agg(mapdict ORDER BY mapseqno),
            'apply', shoal.template('ALTER TEXT SEARCH CONFIGURATION {it} ADD MAPPING FOR %I WITH %s', t.alias,
                string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno)),
            'undo', shoal.template('ALTER TEXT SEARCH CONFIGURATION {it} DROP MAPPING FOR %I', t.alias))
        FROM pg_ts_config c, ts_token_type(c.cfgparser) t, pg_ts_config_map
        WHERE c.oid = object_oid AND mapcfg = c.oid AND maptokentype = t.tokid GROUP BY t.alias;
    ELSE
        RETURN;
    END CASE;
END $$;

CREATE OR REPLACE FUNCTION shoal.list_type_dependents(owning_key text, t pg_type) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- Labels are added in the order of their OIDs, each beside an older one.
    RETURN QUERY
    SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'LABEL', 'scope', 'EXISTING', 'key', 'label:' || e.oid,
        'name', e.enumlabel,
        'apply', shoal.template('ALTER TYPE {it} ADD VALUE %L %s', e.enumlabel, coalesce(
            (SELECT 'AFTER ' || quote_literal(enumlabel) FROM pg_enum
                WHERE enumtypid = t.oid AND oid < e.oid AND enumsortorder < e.enumsortorder
                ORDER BY enumsortorder DESC LIMIT 1),
            (SELECT 'BEFORE ' || quote_literal(enumlabel) FROM pg_enum
                WHERE enumtypid = t.oid AND oid < e.oid ORDER BY enumsortorder LIMIT 1))),
        'rename', 'SELECT shoal.require_no_deferred_changes({old_label}); ALTER TYPE {it} RENAME VALUE {old_label} TO {new_label}')
    FROM pg_enum e WHERE e.enumtypid = t.oid ORDER BY e.oid;

    RETURN QUERY
    SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'scope', 'EXISTING', 'key', 'attribute:' || attnum,
        'name', attname, 'version', concat_ws(':', atttypid, atttypmod, attcollation),
        'apply', shoal.template('ALTER TYPE {it} ADD ATTRIBUTE %I %s', attname, type),
        'undo', shoal.template('ALTER TYPE {it} DROP ATTRIBUTE %I', attname),
        'revise', shoal.template('ALTER TYPE {it} ALTER ATTRIBUTE %I TYPE %s', attname, type),
        'rename', 'ALTER TYPE {it} RENAME ATTRIBUTE {old} TO {new}')
    FROM pg_attribute, shoal.type_clause(atttypid, atttypmod, attcollation) type
    WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum;

    RETURN QUERY
    SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', 'constraint:' || oid, 'name', conname,
        'version', convalidated,
        'apply', shoal.template('ALTER DOMAIN {it} ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)),
        'undo', shoal.template('ALTER DOMAIN {it} DROP CONSTRAINT %I', conname),
        'revise', shoal.template('ALTER DOMAIN {it} VALIDATE CONSTRAINT %I', conname),
        'rename', 'ALTER DOMAIN {it} RENAME CONSTRAINT {old} TO {new}')
    FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'
    UNION ALL
    SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', 'not null',
        'apply', 'ALTER DOMAIN {it} SET NOT NULL', 'undo', 'ALTER DOMAIN {it} DROP NOT NULL')
    WHERE t.typnotnull
    UNION ALL
    SELECT jsonb_build_object('owning_key', owning_key, 'phase', 'MEMBER', 'key', 'default', 'version', t.typdefaultbin::text,
        'apply', shoal.template('ALTER DOMAIN {it} SET DEFAULT %s', pg_get_expr(t.typdefaultbin, 0)),
        'undo', 'ALTER DOMAIN {it} DROP DEFAULT')
    WHERE t.typdefaultbin IS NOT NULL AND NOT EXISTS (
        SELECT FROM pg_depend WHERE (classid, objid, refclassid) = ('pg_type'::regclass, t.oid, 'pg_class'::regclass));
END $$;

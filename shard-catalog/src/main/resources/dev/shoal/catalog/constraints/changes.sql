-- The queue in which triggers record changes for the router to process; see ChangeProcessor.java. It exists on every node.
-- A row holds any number of entries, (hashes[i], payloads[i]), and never outlives its transaction.
--   timing            'n' not deferrable, 'i' initially immediate, 'd' initially deferred
--   constraint_names  the schema-qualified names by which SET CONSTRAINTS addresses the row
--   operation         defined by the consumer, except that '+' and '-' with equal payloads cancel out, and 'X' discards both
DO $$
BEGIN
    IF to_regclass('shoal.captured_change') IS NULL THEN
        CREATE UNLOGGED TABLE shoal.captured_change (
            transaction xid8 NOT NULL DEFAULT pg_current_xact_id(),
            position bigint,
            deferred bool,
            guarded bool,
            timing "char" NOT NULL DEFAULT 'n',
            operation "char" NOT NULL,
            author name NOT NULL DEFAULT current_user,
            consumer text NOT NULL,
            constraint_names text[],
            hashes int[],
            payloads text[]
        ) WITH (vacuum_truncate = off);
        ALTER TABLE shoal.captured_change ALTER hashes SET STORAGE EXTERNAL, ALTER payloads SET STORAGE EXTERNAL;
        CREATE INDEX ON shoal.captured_change (transaction, deferred, position);
        REVOKE ALL ON shoal.captured_change FROM PUBLIC;
        GRANT INSERT (timing, operation, consumer, constraint_names, hashes, payloads) ON shoal.captured_change TO PUBLIC;

        -- One row, equal on all nodes: workers get the coordinator's.
        CREATE TABLE shoal.signing_key (secret bytea NOT NULL);
        REVOKE ALL ON shoal.signing_key FROM PUBLIC;
        INSERT INTO shoal.signing_key VALUES (uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()));
    END IF;
END $$;

-- The text of a key value under any session settings, so that the entries that add and remove it cancel out.
CREATE OR REPLACE FUNCTION shoal.to_key_text(value anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3
SET TimeZone = 'UTC' SET bytea_output = hex
AS $$ SELECT format('%s', value) $$;

-- Numbers a new queue row, and notifies the router of the first one since it last drained the queue. INFO reaches the
-- client under any client_min_messages. The transaction-local settings roll back with the rows that they describe.
CREATE OR REPLACE FUNCTION shoal.enqueue_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    modes jsonb := nullif(current_setting('shoal.constraint_modes', true), '');
    assigned text;
BEGIN
    IF NEW.operation = 'X' THEN
        DELETE FROM shoal.captured_change WHERE transaction = NEW.transaction AND consumer = NEW.consumer
            AND operation IN ('+', '-') AND pg_has_role(NEW.author, author, 'USAGE');
        RETURN NULL;
    END IF;
    NEW.position := set_config('shoal.last_change',
        (coalesce(nullif(current_setting('shoal.last_change', true), '')::bigint, 0) + 1)::text, true);
    IF modes IS NULL THEN
        NEW.deferred := NEW.timing = 'd';
    ELSE
        NEW.deferred := NEW.timing <> 'n' AND coalesce(
            (SELECT bool_or((modes -> name)::bool) FROM unnest(NEW.constraint_names) name), (modes -> '*')::bool, NEW.timing = 'd');
    END IF;
    NEW.guarded := NEW.deferred;
    IF NEW.deferred AND current_setting('shoal.has_deferred_changes', true) IS DISTINCT FROM 'on' THEN
        assigned := set_config('shoal.has_deferred_changes', 'on', true);
        RAISE INFO SQLSTATE 'SH002';
    ELSIF NOT NEW.deferred AND coalesce(current_setting('shoal.first_change', true), '') = '' THEN
        assigned := set_config('shoal.first_change', NEW.position::text, true);
        NEW.guarded := true;
        RAISE INFO SQLSTATE 'SH001';
    END IF;
    IF NEW.guarded THEN
        -- SET CONSTRAINTS ALL IMMEDIATE may be in effect.
        SET CONSTRAINTS shoal.require_processed_change DEFERRED;
    END IF;
    RETURN NEW;
END $$;

-- Runs at COMMIT and PREPARE. Immediate rows are drained together, so the first of them stands for the rest.
CREATE OR REPLACE FUNCTION shoal.require_processed_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM shoal.captured_change
    WHERE transaction = NEW.transaction AND deferred = ANY ('{false,true}') AND position = NEW.position;
    IF FOUND THEN
        RAISE feature_not_supported USING
            MESSAGE = 'cannot commit a change whose cross-shard constraints or triggers have not been processed',
            HINT = 'Send the statement through Shoal, and name the modified table in it.',
            CONSTRAINT = 'require_processed_change';
    END IF;
    RETURN NULL;
END $$;

DO $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'shoal.captured_change'::regclass) THEN
        CREATE TRIGGER enqueue_change BEFORE INSERT ON shoal.captured_change
            FOR EACH ROW EXECUTE FUNCTION shoal.enqueue_change();
        CREATE CONSTRAINT TRIGGER require_processed_change AFTER INSERT ON shoal.captured_change INITIALLY DEFERRED
            FOR EACH ROW WHEN (NEW.guarded) EXECUTE FUNCTION shoal.require_processed_change();
        ALTER TABLE shoal.captured_change ENABLE ALWAYS TRIGGER enqueue_change, ENABLE ALWAYS TRIGGER require_processed_change;
    END IF;
END $$;

-- The router runs as the client's role, so the routines that process entries with a table owner's privileges are
-- executable by everyone. They accept an entry from a member of its author, or with the signature that take_changes gave it.
CREATE OR REPLACE FUNCTION shoal.get_signing_prefix(author name, consumer text, operation "char") RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT sha256(secret || convert_to(author, 'UTF8')) FROM shoal.signing_key)
        || sha256(convert_to(ROW(consumer, operation)::text, 'UTF8'));
END $$;

-- The first half of that prefix for the current role, with which it can sign only entries of its own.
CREATE OR REPLACE VIEW shoal.own_signing_key WITH (security_barrier) AS
SELECT sha256(secret || convert_to(current_user, 'UTF8')) AS secret FROM shoal.signing_key;
GRANT SELECT ON shoal.own_signing_key TO PUBLIC;

CREATE OR REPLACE FUNCTION shoal.sign_payload(prefix bytea, payload bytea) RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN substr(sha256(prefix || payload), 1, 16);

CREATE OR REPLACE FUNCTION shoal.get_session_role() RETURNS name
LANGUAGE sql STABLE
RETURN coalesce(nullif(current_setting('role'), 'none')::name, session_user);

CREATE OR REPLACE FUNCTION shoal.authorize_changes(
    authors name[], consumer text, operation "char", payloads bytea[], signatures bytea[])
RETURNS bool
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    author name;
    prefixes bytea[];
BEGIN
    FOREACH author IN ARRAY authors LOOP
        IF pg_has_role(shoal.get_session_role(), author, 'USAGE') THEN
            RETURN true;
        END IF;
        prefixes := prefixes || shoal.get_signing_prefix(author, consumer, operation);
    END LOOP;
    IF EXISTS (SELECT FROM unnest(payloads, signatures) entry (payload, signature)
            WHERE NOT EXISTS (SELECT FROM unnest(prefixes) prefix WHERE shoal.sign_payload(prefix, payload) = signature)) THEN
        RAISE insufficient_privilege USING MESSAGE = format('role "%s" presented a change for %s that was not captured',
            shoal.get_session_role(), consumer);
    END IF;
    RETURN true;
END $$;

-- Sends a key that an INSERT has added as a notice, for InlineKeyCapture.java.
CREATE OR REPLACE FUNCTION shoal.send_inline_key(consumer text, hash int, payload text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    bytes bytea := convert_to(payload, getdatabaseencoding());
BEGIN
    IF pg_has_role(shoal.get_session_role(), current_user, 'USAGE') THEN
        RAISE INFO '% % %', consumer, hash, encode(bytes, 'hex') USING ERRCODE = 'SH003';
    ELSE
        RAISE INFO '% % % %', consumer, hash, encode(bytes, 'hex'), encode(shoal.sign_payload(
            (SELECT secret FROM shoal.own_signing_key) || sha256(convert_to(ROW(consumer, '+')::text, 'UTF8')), bytes), 'hex')
            USING ERRCODE = 'SH003';
    END IF;
END $$;

-- For an UPDATE statement trigger, whose transition tables lack the rows that MERGE moves between partitions. Only the text of
-- the statement shows that it may have moved one: an UPDATE action names a column of a partition key, or a trigger may set one.
CREATE OR REPLACE FUNCTION shoal.refuse_merge_across_partitions(relation oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
    stack text;
    column_name name;
    has_trigger bool;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    -- The context shows the statements of PL/pgSQL, but only the name of an SQL function.
    IF pg_partition_root(relation) IS NOT NULL THEN
        stack := concat_ws(' ', stack, (SELECT string_agg(pg_get_functiondef(oid), ' ') FROM pg_proc
            WHERE proname = ANY (ARRAY(SELECT part[1]::name FROM regexp_matches(stack, '"([^"\s]+)"', 'g') part))
                AND prokind IN ('f', 'p') AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'sql')));
    END IF;
    IF concat(current_query(), ' ', stack) !~* '\mmerge\M.*\mmatched\M' THEN
        RETURN;
    END IF;
    has_trigger := EXISTS (SELECT FROM pg_partition_tree(relation) member JOIN pg_trigger ON tgrelid = member.relid
        WHERE tgtype & 19 = 19 AND tgenabled <> 'D' AND tgname !~ '^shoal_');
    SELECT attname INTO column_name
    FROM pg_partition_tree(relation) member
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_class'::regclass, member.relid, 'i')
    JOIN pg_attribute ON (attrelid, attnum) = (d.objid, d.objsubid),
        unnest(ARRAY[current_query(), stack]) statement, regexp_split_to_table(statement, '\mwhen\s+(not\s+)?matched\M', 'i') clause
    WHERE has_trigger AND clause ~* '\mthen\M.*\mupdate\M'
        OR clause ~* (E'\\mthen\\M.*\\mupdate\\M.*\\W' || regexp_replace(attname COLLATE "default", E'(\\W)', E'\\\\\\1+', 'g') || E'\\W');
    IF FOUND THEN
        PERFORM shoal.refuse(
            format('MERGE cannot update, or let a trigger update, partition key column "%s" of table "%s", which has a foreign key across shards',
                column_name, (SELECT relname FROM pg_class WHERE oid = relation)),
            'Use an UPDATE statement.');
    END IF;
END $$;

-- Makes the deferred rows of the named constraints, or of all if names is NULL, immediate.
CREATE OR REPLACE FUNCTION shoal.release_deferred_changes(names text[]) RETURNS bool
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    IF pg_current_xact_id_if_assigned() IS NULL OR NOT EXISTS (
            SELECT FROM shoal.captured_change WHERE transaction = pg_current_xact_id_if_assigned() AND deferred) THEN
        RETURN false;
    END IF;
    UPDATE shoal.captured_change SET deferred = false
    WHERE transaction = pg_current_xact_id() AND deferred AND (names IS NULL OR constraint_names && names);
    PERFORM set_config('shoal.first_change', '0', true), set_config('shoal.has_deferred_changes', '', true);
    RETURN true;
END $$;

-- A payload holds an enum value as its label, which must mean the same when the entry is processed.
CREATE OR REPLACE FUNCTION shoal.require_no_deferred_changes(label text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('shoal.has_deferred_changes', true) = 'on' THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot rename enum label "%s" while the transaction has deferred checks or triggers across shards', label),
            HINT = 'Run SET CONSTRAINTS ALL IMMEDIATE first.';
    END IF;
END $$;

-- SET CONSTRAINTS for the queue. names is NULL for ALL; an empty string in schemas stands for the search path.
CREATE OR REPLACE FUNCTION shoal.set_constraint_mode(schemas text[], names text[], deferred bool) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    qualified_names text[] := (
        SELECT array_agg(format('%I.%I', schema_name, name))
        FROM unnest(schemas, names) given (schema, name),
            unnest(CASE WHEN schema = '' THEN current_schemas(false)::text[] ELSE ARRAY[schema] END) schema_name);
BEGIN
    PERFORM set_config('shoal.constraint_modes', CASE WHEN names IS NULL THEN jsonb_build_object('*', deferred)
        ELSE coalesce(nullif(current_setting('shoal.constraint_modes', true), '')::jsonb, '{}')
            || coalesce((SELECT jsonb_object_agg(name, deferred) FROM unnest(qualified_names) name), '{}') END::text, true);
    IF NOT deferred AND shoal.release_deferred_changes(CASE WHEN names IS NOT NULL THEN coalesce(qualified_names, '{}') END) THEN
        RAISE INFO SQLSTATE 'SH001';
    END IF;
END $$;

-- Removes and returns this transaction's immediate entries. Payloads are bytes in the server's encoding, since the
-- client's may not be able to represent them. A row whose hash is NULL packs many unsigned entries of a key: its payload is
-- the binary format of the array of their hashes, then that of their payloads.
CREATE OR REPLACE FUNCTION shoal.take_changes(with_deferred bool)
RETURNS TABLE (consumer text, operation "char", hash int, payload bytea, signature bytea)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
#variable_conflict use_column
DECLARE
    released bool := with_deferred AND shoal.release_deferred_changes(NULL);
    first_position bigint := nullif(current_setting('shoal.first_change', true), '');
    own_transaction xid8 := pg_current_xact_id_if_assigned();
    caller name := shoal.get_session_role();
    encoding name := getdatabaseencoding();
    assigned text;
BEGIN
    IF first_position IS NULL THEN
        RETURN;
    END IF;
    assigned := set_config('shoal.first_change', '', true);
    PERFORM FROM shoal.captured_change
    WHERE transaction = own_transaction AND NOT deferred AND position >= first_position AND operation = '-' LIMIT 1;
    IF FOUND THEN
        RETURN QUERY
        WITH taken AS (
            DELETE FROM shoal.captured_change
            WHERE transaction = own_transaction AND NOT deferred AND position >= first_position AND operation IN ('+', '-')
            RETURNING *),
        net AS (
            SELECT author, consumer, entry.hash, convert_to(entry.payload, encoding) AS payload,
                sum(CASE operation WHEN '+' THEN 1 ELSE -1 END) AS copies
            FROM taken, unnest(hashes, payloads) entry (hash, payload) GROUP BY author, consumer, entry.hash, entry.payload)
        SELECT consumer, sign.operation, hash, payload, CASE WHEN NOT pg_has_role(caller, author, 'USAGE')
            THEN shoal.sign_payload(shoal.get_signing_prefix(author, consumer, sign.operation), payload) END
        FROM net, LATERAL (SELECT CASE WHEN copies > 0 THEN '+' ELSE '-' END::"char") sign (operation),
            generate_series(1, abs(copies));
    END IF;
    RETURN QUERY
    WITH taken AS (
        DELETE FROM shoal.captured_change WHERE transaction = own_transaction AND NOT deferred AND position >= first_position
        RETURNING consumer, operation, hashes, payloads,
            CASE WHEN NOT pg_has_role(caller, author, 'USAGE') THEN shoal.get_signing_prefix(author, consumer, operation) END AS prefix,
            consumer ^@ 'k:' AND pg_has_role(caller, author, 'USAGE') AND pg_client_encoding() = encoding
                AND pg_column_size(payloads) < 1048576 AS is_packed)
    SELECT consumer, operation, hash, coalesce(packed, payload), shoal.sign_payload(prefix, payload)
    FROM (SELECT consumer, operation, prefix, CASE WHEN is_packed THEN array_send(hashes) || array_send(payloads) END AS packed,
            unnest(CASE WHEN is_packed THEN ARRAY[NULL::int] ELSE hashes END) AS hash,
            convert_to(unnest(CASE WHEN NOT is_packed THEN payloads END), encoding) AS payload
        FROM taken) entry;
END $$;

-- Runs a statement that queues entries for the existing rows of a table, and fails if row security would hide some.
CREATE OR REPLACE FUNCTION shoal.capture_existing_rows(statement text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET standard_conforming_strings = on AS $$
BEGIN
    EXECUTE statement;
END $$;

-- Whether the session's role can insert into the shard with this row type, or read these columns of all its rows.
CREATE OR REPLACE FUNCTION shoal.may_see_keys(row_type regtype, columns name[]) RETURNS bool
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    caller name := shoal.get_session_role();
    shard oid := row_type::text::regclass;
BEGIN
    IF has_any_column_privilege(caller, shard, 'INSERT') THEN
        RETURN true;
    END IF;
    RETURN EXISTS (
        SELECT FROM pg_class c WHERE c.oid = ANY (shard || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(shard)))
            AND (has_any_column_privilege(caller, c.oid, 'INSERT') OR NOT relrowsecurity
                AND (SELECT bool_and(has_column_privilege(caller, c.oid, name::text, 'SELECT')) FROM unnest(columns) name)));
END $$;

-- Raises 40001 if a transaction other than this one and that of shoal.transaction_pid may lock rows of the table with this row type.
CREATE OR REPLACE FUNCTION shoal.require_no_other_writer(row_type regtype) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    root oid := (SELECT typrelid FROM pg_type WHERE oid = row_type);
BEGIN
    IF EXISTS (
        SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
        WHERE datname = current_database() AND relation IN (SELECT root UNION ALL SELECT relid FROM pg_partition_tree(root))
            AND mode IN ('RowShareLock', 'RowExclusiveLock')
            AND coalesce(pid, 0) NOT IN (pg_backend_pid(), current_setting('shoal.transaction_pid')::int))
    THEN
        RAISE serialization_failure USING MESSAGE = 'could not serialize access due to concurrent update';
    END IF;
    RETURN true;
END $$;

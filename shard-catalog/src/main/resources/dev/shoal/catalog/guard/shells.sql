CREATE OR REPLACE FUNCTION shoal.refuse_shell(shell regclass) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM shoal.refuse(format('distributed table %s cannot be used here, since its rows are on the workers', shell),
        'Name it in a statement of its own, sent through Shoal. Code that runs on the coordinator, and direct connections'
            ' to the coordinator, cannot reach its rows.');
END $$;

-- The expression of a statistics object on each shell. It is declared immutable so that the planner evaluates it
-- whenever it looks at the shell. It lets through only what is repeated on the shards, judged by the innermost running
-- statement, so a query in the same DO block as some DDL is still stopped.
CREATE OR REPLACE FUNCTION shoal.guard_shell(shell regclass) RETURNS bool
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    stack text;
    statement text;
    referrer regclass;
    filled bool;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    IF strpos(stack, E'\n') = 0 THEN
        statement := current_query();
    ELSE
        -- The second frame quotes the statement, in the server's language. The PL/pgSQL frame of its caller follows.
        statement := regexp_replace(coalesce(substring(stack FROM '^[^\n]*\n[^\n"«»]*["«»]\s*(.*)'), ''),
            '\s*["«»]\n[^\n]*PL/pgSQL.*', '');
        IF statement !~ '^(''[^'']*''|"[^"]*"|[^;''"])*;?\s*"?$' THEN
            PERFORM shoal.refuse_shell(shell);
        END IF;
    END IF;
    IF statement IS NULL -- autovacuum
        -- Without FROM, since a PL/pgSQL expression can start with a variable of such a name.
        OR statement ~* '^(vacuum|analy[sz]e|cluster|reindex|truncate)($|[\s(;])'
            AND statement !~* '\mfrom\M|[(;]\s*table\s|;\s*\S'
        -- ViewOwnerQuery.java's check of privileges.
        OR starts_with(statement, 'EXPLAIN (COSTS OFF, SUMMARY OFF) /* privileges */ ')
            AND strpos(stack, E'\n') = 0 AND shoal.is_on('shoal.router')
        -- The action of a foreign key to a reference table.
        OR statement ~ '^(SELECT 1 FROM|DELETE FROM|UPDATE) [^\n]* WHERE \$\d+(::\S+)? OPERATOR\(' THEN
        RETURN true;
    END IF;
    -- Only while pg_upgrade restores the schema does the catalog exist without its rows.
    IF NOT EXISTS (SELECT FROM shoal.cluster) THEN
        RETURN true;
    END IF;
    IF shoal.is_on('shoal.ddl') THEN
        IF statement ~* '^(alter\s+(table|index|type|domain)|create\s+(unique\s+)?index)\M' THEN
            RETURN true;
        END IF;
        -- The first check of a new foreign key proves nothing here unless the referring table has no rows either.
        referrer := to_regclass(substring(statement FROM '^SELECT fk\.[^\n]* FROM (?:ONLY )?([^\n]*) fk (?:LEFT OUTER )?JOIN '));
        IF shoal.is_distributed(referrer) THEN
            RETURN true;
        ELSIF referrer IS NOT NULL THEN
            filled := shoal.has_rows(referrer);
            IF NOT filled THEN
                RETURN true;
            END IF;
        END IF;
    END IF;
    PERFORM shoal.refuse_shell(shell);
    RETURN false;
END $$;

-- Volatile, to see the rows of the running statement.
CREATE OR REPLACE FUNCTION shoal.has_rows(relation regclass) RETURNS bool
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    found_one bool;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s)', relation) INTO found_one;
    RETURN found_one;
END $$;

-- Its arguments are the table's distribution, which a dump carries in this way: column, shard count, co-location group.
CREATE OR REPLACE FUNCTION shoal.guard_shell_write() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' AND shoal.is_on('shoal.ddl') THEN
        PERFORM shoal.request('truncate', TG_RELID::text);
    ELSIF NOT (TG_OP = 'INSERT' AND shoal.is_on('shoal.rehearsing_copy')) THEN
        PERFORM shoal.refuse_shell(TG_RELID);
    END IF;
    RETURN NULL;
END $$;

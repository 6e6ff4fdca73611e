-- SQL has no expression that assigns to a part of a value, so the router's interpreter calls these.

CREATE OR REPLACE FUNCTION shoal.set_element(INOUT container anyelement, s int[], element anycompatible)
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE cardinality(s)
        WHEN 1 THEN container[s[1]] := element;
        WHEN 2 THEN container[s[1]][s[2]] := element;
        WHEN 3 THEN container[s[1]][s[2]][s[3]] := element;
        WHEN 4 THEN container[s[1]][s[2]][s[3]][s[4]] := element;
        WHEN 5 THEN container[s[1]][s[2]][s[3]][s[4]][s[5]] := element;
        WHEN 6 THEN container[s[1]][s[2]][s[3]][s[4]][s[5]][s[6]] := element;
    END CASE;
END $$;

CREATE OR REPLACE FUNCTION shoal.set_slice(INOUT container anyelement, l int[], u int[], slice anycompatible)
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE cardinality(l)
        WHEN 1 THEN container[l[1]:u[1]] := slice;
        WHEN 2 THEN container[l[1]:u[1]][l[2]:u[2]] := slice;
        WHEN 3 THEN container[l[1]:u[1]][l[2]:u[2]][l[3]:u[3]] := slice;
        WHEN 4 THEN container[l[1]:u[1]][l[2]:u[2]][l[3]:u[3]][l[4]:u[4]] := slice;
        WHEN 5 THEN container[l[1]:u[1]][l[2]:u[2]][l[3]:u[3]][l[4]:u[4]][l[5]:u[5]] := slice;
        WHEN 6 THEN container[l[1]:u[1]][l[2]:u[2]][l[3]:u[3]][l[4]:u[4]][l[5]:u[5]][l[6]:u[6]] := slice;
    END CASE;
END $$;

-- For jsonb, whose key is an integer or text, and for other types with subscripts.
CREATE OR REPLACE FUNCTION shoal.set_entry(INOUT container anyelement, key text, is_index bool, entry anycompatible)
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF is_index THEN
        container[key::int] := entry;
    ELSE
        container[key] := entry;
    END IF;
END $$;

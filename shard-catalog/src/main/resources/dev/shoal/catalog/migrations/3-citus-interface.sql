-- The names that CREATE EXTENSION has recorded in place of Citus's extensions.
CREATE TABLE shoal.emulated_extension (name name PRIMARY KEY CHECK (name IN ('citus', 'citus_columnar')));
GRANT SELECT ON shoal.emulated_extension TO PUBLIC;

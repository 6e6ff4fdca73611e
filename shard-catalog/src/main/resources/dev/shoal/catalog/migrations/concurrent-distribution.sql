-- The rows that a table has gained (1) and lost (-1) while create_distributed_table_concurrently copies it.
CREATE UNLOGGED TABLE shoal.distribution_change (relation oid NOT NULL, gain int NOT NULL, row_text text NOT NULL);
ALTER TABLE shoal.distribution_change ENABLE ROW LEVEL SECURITY;
CREATE POLICY table_owner ON shoal.distribution_change
USING (pg_catalog.pg_has_role((SELECT relowner FROM pg_catalog.pg_class WHERE oid = relation), 'USAGE'));
GRANT SELECT, DELETE ON shoal.distribution_change TO PUBLIC;

-- A schema whose tables all lie in one shard group. It has no co-location group while it has no table. The name
-- identifies it, since pg_upgrade changes a schema's OID; the OID only tells a rename from a drop.
CREATE TABLE shoal.distributed_schema (
    name name PRIMARY KEY,
    schema_id oid NOT NULL,
    colocation_id int UNIQUE REFERENCES shoal.colocation ON DELETE SET NULL
);
GRANT SELECT ON shoal.distributed_schema TO PUBLIC;

-- Must agree with ShardGroup.schemaFor.
CREATE OR REPLACE FUNCTION shoal.shard_schema(group_id bigint, logical_schema text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN 'shoal_' || group_id || '_' || CASE
    WHEN length('shoal_' || group_id || '_') + octet_length(convert_to(logical_schema, 'UTF8')) <= 63
    THEN logical_schema
    ELSE left(encode(sha256(convert_to(logical_schema, 'UTF8')), 'hex'), 32) END;

CREATE SCHEMA shoal;
GRANT USAGE ON SCHEMA shoal TO PUBLIC;

-- One row. scripts is a digest of the routines that are installed.
CREATE TABLE shoal.cluster (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    version int NOT NULL DEFAULT 0,
    scripts text NOT NULL DEFAULT '',
    epoch bigint NOT NULL DEFAULT 1
);
INSERT INTO shoal.cluster DEFAULT VALUES;

CREATE TABLE shoal.node (
    id int PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    host text NOT NULL,
    port int NOT NULL CHECK (port BETWEEN 1 AND 65535),
    should_have_shards bool NOT NULL DEFAULT true,
    hll_schema text,
    UNIQUE (host, port)
);

-- shard_count is the number asked for, which a split does not change. A shared group takes in new tables by default.
-- restored_from is the id that the group had in the dump that made it.
CREATE TABLE shoal.colocation (
    id int PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    shard_count int NOT NULL,
    shared bool NOT NULL,
    restored_from text
);

-- A hash range, both ends included, and its placement.
CREATE TABLE shoal.shard_group (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    colocation_id int NOT NULL REFERENCES shoal.colocation ON DELETE CASCADE,
    min_hash int NOT NULL,
    max_hash int NOT NULL,
    node_id int NOT NULL REFERENCES shoal.node,
    UNIQUE (colocation_id, min_hash),
    CHECK (min_hash <= max_hash)
);

-- A distributed table or, with neither key nor co-location group, a reference table.
CREATE TABLE shoal.managed_table (
    relation regclass PRIMARY KEY,
    key_number int2,
    colocation_id int REFERENCES shoal.colocation,
    CHECK ((key_number IS NULL) = (colocation_id IS NULL))
);

CREATE TABLE shoal.shard (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (START 102008),
    relation regclass NOT NULL REFERENCES shoal.managed_table ON DELETE CASCADE,
    group_id bigint NOT NULL REFERENCES shoal.shard_group ON DELETE CASCADE,
    UNIQUE (relation, group_id)
);

GRANT SELECT ON ALL TABLES IN SCHEMA shoal TO PUBLIC;

-- Changes to reference tables that are still to be shipped. A row never outlives its transaction.
CREATE UNLOGGED TABLE shoal.captured_row (
    transaction xid8 NOT NULL DEFAULT pg_current_xact_id(),
    position bigint GENERATED ALWAYS AS IDENTITY (CACHE 100),
    relation oid NOT NULL,
    old_row text,
    new_row text,
    PRIMARY KEY (transaction, position)
);

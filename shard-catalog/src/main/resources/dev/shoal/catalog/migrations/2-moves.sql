-- Moves that were asked for together. They are made in order, with the rights of the role that asked.
CREATE TABLE shoal.job (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    type text NOT NULL CHECK (type IN ('move', 'isolate', 'rebalance')),
    role name NOT NULL,
    transfer_mode text NOT NULL CHECK (transfer_mode IN ('auto', 'force_logical', 'block_writes')),
    state text NOT NULL DEFAULT 'scheduled'
        CHECK (state IN ('scheduled', 'running', 'cancelling', 'finished', 'cancelled', 'failed')),
    scheduled_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    started_at timestamptz,
    finished_at timestamptz,
    error_code text,
    error_message text,
    error_hint text
);
CREATE INDEX ON shoal.job (id) WHERE finished_at IS NULL;

-- Puts the rows of one shard group into its pieces, and drops it. Groups and nodes may go while a move waits, so there
-- are no foreign keys to them. Only the mover of the latest attempt may switch. untidy_nodes may hold leftovers of an
-- attempt. blocking_reason says why the move could not use logical replication.
CREATE TABLE shoal.move (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    job_id bigint NOT NULL REFERENCES shoal.job ON DELETE CASCADE,
    group_id bigint NOT NULL,
    source_node int NOT NULL,
    target_node int NOT NULL,
    state text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'copying', 'catching up', 'done')),
    attempt int NOT NULL DEFAULT 0,
    untidy_nodes int[] NOT NULL DEFAULT '{}',
    blocking_reason text
);
CREATE INDEX ON shoal.move (job_id);
CREATE INDEX ON shoal.move (id) WHERE untidy_nodes <> '{}';

-- A shard group to be, on the target node: the same one for a plain move, and new ones for a split. A shard's id may
-- have been promised to the caller.
CREATE TABLE shoal.move_piece (
    move_id bigint NOT NULL REFERENCES shoal.move ON DELETE CASCADE,
    group_id bigint NOT NULL,
    min_hash int NOT NULL,
    max_hash int NOT NULL,
    promised_relation oid,
    promised_shard bigint,
    PRIMARY KEY (move_id, group_id)
);

GRANT SELECT ON shoal.job, shoal.move, shoal.move_piece TO PUBLIC;

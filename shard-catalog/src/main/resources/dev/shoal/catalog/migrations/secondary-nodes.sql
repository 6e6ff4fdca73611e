-- Further addresses of a worker: its standbys, any of which may be promoted. The ids continue those of shoal.node.
CREATE TABLE shoal.secondary_node (
    id int PRIMARY KEY,
    node_id int NOT NULL REFERENCES shoal.node ON DELETE CASCADE,
    host text NOT NULL,
    port int NOT NULL CHECK (port BETWEEN 1 AND 65535),
    UNIQUE (host, port)
);
GRANT SELECT ON shoal.secondary_node TO PUBLIC;

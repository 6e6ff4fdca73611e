-- The routines that create_distributed_function has declared. A declaration is a hint, so losing one changes no result.
CREATE TABLE shoal.distributed_routine (routine oid PRIMARY KEY);
GRANT SELECT ON shoal.distributed_routine TO PUBLIC;

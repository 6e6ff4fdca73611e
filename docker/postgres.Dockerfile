# Stock PostgreSQL with hll and PostGIS, set up to be a coordinator or a worker.
FROM postgres:18-trixie
RUN apt-get update \
 && apt-get install -y --no-install-recommends "postgresql-$PG_MAJOR-hll" "postgresql-$PG_MAJOR-postgis-3" \
 && rm -rf /var/lib/apt/lists/*
CMD ["postgres", \
     "-c", "max_connections=300", \
     "-c", "max_prepared_transactions=300", \
     "-c", "max_locks_per_transaction=256", \
     "-c", "wal_level=logical", \
     "-c", "max_replication_slots=32", \
     "-c", "max_wal_senders=32", \
     "-c", "max_logical_replication_workers=16", \
     "-c", "max_worker_processes=32"]

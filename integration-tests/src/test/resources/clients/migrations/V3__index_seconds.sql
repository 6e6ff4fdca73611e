CREATE INDEX CONCURRENTLY visits_by_seconds ON visits (seconds);

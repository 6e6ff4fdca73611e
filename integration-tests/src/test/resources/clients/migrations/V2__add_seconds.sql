ALTER TABLE visits ADD seconds int;
UPDATE visits SET seconds = visitor;
ALTER TABLE visits ALTER seconds SET NOT NULL;
CREATE VIEW visits_by_site AS SELECT host, count(*) FROM visits JOIN sites ON sites.id = site GROUP BY host;

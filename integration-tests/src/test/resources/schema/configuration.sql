-- The rows that users add to an extension's configuration table reach the workers.
CREATE EXTENSION postgis;
CREATE TABLE marker (k int, location geometry);
SELECT create_distributed_table('marker', 'k', shard_count => 2);
INSERT INTO marker VALUES (1, 'SRID=4326;POINT(11 50)');
INSERT INTO spatial_ref_sys (srid, proj4text) VALUES (990001, '+proj=merc +lon_0=10 +datum=WGS84 +units=m');
SELECT round(ST_X(ST_Transform(location, 990001))) FROM marker;
UPDATE spatial_ref_sys SET srid = 990002 WHERE srid = 990001;
SELECT round(ST_X(ST_Transform(location, 990002))) FROM marker;
DELETE FROM spatial_ref_sys WHERE srid = 990002;

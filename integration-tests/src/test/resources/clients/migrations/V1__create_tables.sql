CREATE TABLE sites (id int PRIMARY KEY, host text NOT NULL);
CREATE TABLE visits (id bigserial, visitor int NOT NULL, site int REFERENCES sites, PRIMARY KEY (visitor, id));
SELECT create_reference_table('sites');
SELECT create_distributed_table('visits', 'visitor', shard_count => 4);
INSERT INTO sites VALUES (1, 'a.example'), (2, 'b.example');
INSERT INTO visits (visitor, site) SELECT g, 1 + g % 2 FROM generate_series(1, 100) g;

-- Run on the coordinator, with psql's variables host0 and host1 set to the shards' hosts.
CREATE EXTENSION annpg;
CREATE EXTENSION postgres_fdw;

-- extensions: lets the ORDER BY go to the shard.
-- options:    the shard sees a cursor without LIMIT, which would otherwise be exhaustive.
-- fetch_size: each shard finds at least this many rows, so keep it near the usual LIMIT.
CREATE SERVER shard0 FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
    host :'host0', dbname 'postgres', batch_size '1000',
    extensions 'annpg', options '-c annpg.stream_cursors=on', fetch_size '10');
CREATE SERVER shard1 FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
    host :'host1', dbname 'postgres', batch_size '1000',
    extensions 'annpg', options '-c annpg.stream_cursors=on', fetch_size '10');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard0;
CREATE USER MAPPING FOR CURRENT_USER SERVER shard1;

CREATE TABLE items (id bigint NOT NULL, category int NOT NULL, embedding vector(32) NOT NULL)
    PARTITION BY HASH (id);
CREATE FOREIGN TABLE items_0 PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 0)
    SERVER shard0 OPTIONS (table_name 'items');
CREATE FOREIGN TABLE items_1 PARTITION OF items FOR VALUES WITH (MODULUS 2, REMAINDER 1)
    SERVER shard1 OPTIONS (table_name 'items');

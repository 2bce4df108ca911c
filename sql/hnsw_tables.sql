-- hnsw on each kind of table and column.
\pset format unaligned
\pset tuples_only on
SET enable_seqscan = off;
SET annpg.strategy = walk;

CREATE TABLE items (id int, embedding vector(3));
INSERT INTO items VALUES
	(1, '[1,1,1]'), (2, '[1,2,3]'), (3, '[0,0,0]'), (4, NULL), (5, '[-4,1,0]'), (6, '[2,4,7]');
CREATE INDEX ON items USING hnsw (embedding vector_l2_ops) WITH (quantizer = sq8);
CREATE INDEX ON items USING hnsw (embedding vector_ip_ops) WITH (quantizer = sq8);
CREATE INDEX ON items USING hnsw (embedding vector_cosine_ops) WITH (quantizer = sq8);
CREATE INDEX ON items USING hnsw (embedding vector_l1_ops) WITH (quantizer = sq8);

SELECT array(SELECT id FROM items ORDER BY embedding <-> '[1,2,4]' LIMIT 9);
SELECT array(SELECT id FROM items ORDER BY embedding <#> '[1,2,4]' LIMIT 9);
SELECT array(SELECT id FROM items ORDER BY embedding <=> '[1,2,3]' LIMIT 9);
SELECT array(SELECT id FROM items ORDER BY embedding <+> '[1,2,4]' LIMIT 9);
SELECT array(SELECT id FROM items ORDER BY 1 - (embedding <=> '[1,2,3]') DESC LIMIT 3);

-- no limit, and no query vector
SELECT array(SELECT id FROM items ORDER BY embedding <-> '[1,2,4]' LIMIT NULL);
SELECT array(SELECT id FROM items ORDER BY embedding <-> '[1,2,4]' LIMIT (SELECT NULL::int) OFFSET 4);
SELECT array(SELECT embedding <-> (SELECT NULL::vector) FROM items ORDER BY 1 LIMIT 4);
SELECT array(SELECT embedding <=> '[0,0,0]' FROM items ORDER BY 1 LIMIT 9);

-- temporary and unlogged tables
CREATE TEMP TABLE passing (LIKE items INCLUDING INDEXES);
CREATE UNLOGGED TABLE fleeting (LIKE items INCLUDING INDEXES);
SELECT count(*) FROM (SELECT FROM passing ORDER BY embedding <-> '[1,2,4]' LIMIT 3) AS nearest;
INSERT INTO passing SELECT n, ARRAY[n, n % 7, 0] FROM generate_series(1, 500) n;
INSERT INTO fleeting TABLE passing;
SELECT array(SELECT id FROM passing ORDER BY embedding <-> '[73.1,3,0]' LIMIT 3);
SELECT array(SELECT id FROM fleeting ORDER BY embedding <-> '[73.1,3,0]' LIMIT 3);
ALTER TABLE fleeting SET LOGGED;
SELECT array(SELECT id FROM fleeting ORDER BY embedding <-> '[73.1,3,0]' LIMIT 3);
TRUNCATE passing;
INSERT INTO passing TABLE items;
SELECT array(SELECT id FROM passing ORDER BY embedding <-> '[1,2,4]' LIMIT 3);

-- a partial index on an expression
CREATE INDEX prefix ON fleeting USING hnsw ((subvector(embedding, 1, 1)::vector(1)) vector_l2_ops)
	WHERE id % 2 = 0;
EXPLAIN (COSTS OFF) SELECT id FROM fleeting WHERE id % 2 = 0
ORDER BY subvector(embedding, 1, 1)::vector(1) <-> '[73.1]' LIMIT 3;
SELECT array(SELECT id FROM fleeting WHERE id % 2 = 0
	ORDER BY subvector(embedding, 1, 1)::vector(1) <-> '[73.1]' LIMIT 3);

-- the most dimensions that a vector can have
CREATE FUNCTION pg_temp.wave(phase float8) RETURNS vector LANGUAGE sql
	AS 'SELECT array_agg(sin(n + phase / 10))::vector FROM generate_series(1, 16000) n';
CREATE TABLE wide (id int, embedding vector(16000));
INSERT INTO wide SELECT n, pg_temp.wave(n) FROM generate_series(1, 10) n;
CREATE INDEX ON wide USING hnsw (embedding vector_l2_ops);
CREATE INDEX ON wide USING hnsw (embedding vector_cosine_ops) WITH (quantizer = none);
INSERT INTO wide SELECT n, pg_temp.wave(n) FROM generate_series(11, 20) n;
SELECT array(SELECT id FROM wide ORDER BY embedding <-> (SELECT pg_temp.wave(10.3)) LIMIT 4);
SELECT array(SELECT id FROM wide ORDER BY embedding <=> (SELECT pg_temp.wave(10.3)) LIMIT 4);

DROP TABLE items, fleeting, wide;

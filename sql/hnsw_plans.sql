-- The plans that use an hnsw index, and what EXPLAIN says of them.
\pset format unaligned
\pset tuples_only on

-- Newer servers also mark the nodes that a setting has disabled.
CREATE FUNCTION pg_temp.plan(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	line text;
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
		CONTINUE WHEN line ~ 'Disabled';
		RETURN NEXT line;
	END LOOP;
END $$;

CREATE FUNCTION pg_temp.scan(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
	RETURN plan #> '{0, Plan, Plans, 0}';
END $$;

CREATE TABLE items (id int, shelf int, note text, embedding vector(2));
INSERT INTO items SELECT n, n % 10, 'note ' || n % 7, ARRAY[n / 100, n % 100]
FROM generate_series(0, 9999) n;
CREATE INDEX ann ON items USING hnsw (embedding vector_l2_ops, shelf);
CREATE INDEX by_id ON items (id);
ANALYZE items;

EXPLAIN (COSTS OFF) SELECT id FROM items ORDER BY embedding <-> '[1,1]' LIMIT 5;
EXPLAIN (COSTS OFF, VERBOSE) SELECT id, embedding <-> '[1,1]' FROM items
WHERE 3 > shelf AND note LIKE '%1' AND embedding <-> '[1,1]' < 9 ORDER BY 2 LIMIT 5;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE id < 5000
ORDER BY 1 - l2_distance(embedding, '[1,1]') DESC NULLS LAST, id LIMIT 5;

-- settings
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE id < 5000 ORDER BY embedding <-> '[1,1]' LIMIT 5;
SET enable_indexscan = off;
EXPLAIN (COSTS OFF) SELECT id FROM items ORDER BY embedding <-> '[1,1]' LIMIT 5;
RESET ALL;
SET annpg.enable_custom_scan = off;
SET enable_seqscan = off;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE shelf = 3 ORDER BY embedding <-> '[1,1]' LIMIT 5;
RESET annpg.enable_custom_scan;

-- The index serves no query without an order, even as a last resort.
DROP INDEX by_id;
SELECT pg_temp.plan('SELECT count(*) FROM items');
SELECT pg_temp.plan('SELECT id FROM items WHERE shelf = 3');

-- what a scan did
SET annpg.strategy = exhaustive;
SELECT key, value FROM jsonb_each_text(pg_temp.scan($$
	SELECT id FROM items WHERE shelf = 0 AND id <> 100 ORDER BY embedding <-> '[0.1,0]' LIMIT 3$$))
WHERE key ~ '^(Index|Filter|Strategy|Nodes|Rows Re)' ORDER BY key COLLATE "C";
SET annpg.strategy = walk;
SELECT scan->>'Strategy', (scan->'Nodes Visited')::int BETWEEN 3 AND 1000, scan->'Rows Reranked'
FROM pg_temp.scan($$SELECT id FROM items ORDER BY embedding <-> '[0.1,0.2]' LIMIT 3$$) AS scan;

-- A search counts as an index scan.
BEGIN;
SELECT pg_stat_get_xact_numscans('ann'::regclass) AS before \gset
SELECT id FROM items ORDER BY embedding <-> '[0.1,0.2]' LIMIT 1;
SELECT pg_stat_get_xact_numscans('ann'::regclass) - :before;
COMMIT;

DROP TABLE items;

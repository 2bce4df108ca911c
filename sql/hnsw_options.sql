-- Options, settings and operator classes of hnsw, and what it refuses.
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION pg_temp.try(command text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE command;
	RETURN 'ok';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE;
END $$;

CREATE TABLE items (id int, embedding vector(3), other vector(3), loose vector, place point);
INSERT INTO items SELECT n, ARRAY[n, n % 3, 1], ARRAY[1, 2, n], ARRAY[n] FROM generate_series(1, 20) n;

-- options
SELECT options, pg_temp.try(format(
	'CREATE INDEX ON items USING hnsw (embedding vector_l2_ops) WITH (%s)', options))
FROM unnest(ARRAY[
	'm = 2, ef_construction = 4', 'm = 100, ef_construction = 1000', $$m = '8'$$,
	'quantizer = auto', 'quantizer = none', 'quantizer = SQ8',
	'm = 1', 'm = 101', 'm = many', 'm = 33', 'ef_construction = 3', 'ef_construction = 1001',
	'quantizer = zip', 'lists = 10']) AS options;

-- The index goes on as it was built.
CREATE INDEX altered ON items USING hnsw (other vector_l2_ops) WITH (m = 4, quantizer = sq8);
ALTER INDEX altered SET (m = 100, ef_construction = 200, quantizer = none);
INSERT INTO items (id, other) VALUES (21, '[1,2,0]');
SET enable_seqscan = off;
SET annpg.strategy = walk;
SELECT id FROM items ORDER BY other <-> '[1,2,0]' LIMIT 2;
SELECT pg_temp.try('REINDEX INDEX altered');

-- definitions
SELECT definition, pg_temp.try('CREATE INDEX ON items USING hnsw ' || definition)
FROM unnest(ARRAY[
	'(embedding vector_l2_ops, id, (id % 2))', '(embedding)', '(id vector_l2_ops)',
	'(loose vector_l2_ops)', '((loose::vector(2)) vector_l2_ops)', '(id)',
	'(id, embedding vector_l2_ops)', '(embedding vector_l2_ops, other vector_l2_ops)',
	'(embedding vector_l2_ops, place)', '(embedding vector_l2_ops DESC)',
	'(embedding vector_l2_ops) INCLUDE (id)']) AS definition;
SELECT command, pg_temp.try(command) FROM unnest(ARRAY[
	'CREATE UNIQUE INDEX ON items USING hnsw (embedding vector_l2_ops)',
	'CLUSTER items USING altered',
	'ALTER TABLE items ADD EXCLUDE USING hnsw (embedding vector_l2_ops WITH =)',
	'ALTER TABLE items ADD EXCLUDE USING hnsw (id WITH =)']) AS command;

-- settings
SELECT setting, pg_temp.try('SET LOCAL ' || setting) FROM unnest(ARRAY[
	'hnsw.ef_search = 1', 'hnsw.ef_search = 1000', 'hnsw.ef_search = 0', 'hnsw.ef_search = 1001',
	'hnsw.iterative_scan = strict_order', 'hnsw.iterative_scan = on', 'hnsw.max_scan_tuples = 0',
	'hnsw.scan_mem_multiplier = 0.5', 'hnsw.unknown = 1', 'annpg.strategy = guess',
	'annpg.unknown = 1']) AS setting;

-- bad queries, through both kinds of scan
CREATE VIEW bad_queries AS
SELECT tail, pg_temp.try('SELECT id FROM items ORDER BY embedding <-> ' || tail)
FROM unnest(ARRAY[
	$$'[1,2]' LIMIT 1$$, $$'[1,2,3,4]' LIMIT 1$$, $$'[1,2,NaN]' LIMIT 1$$, $$'[1,2,' LIMIT 1$$,
	$$'[1,2,3]' LIMIT -1$$, $$'[1,2,3]' LIMIT 1 OFFSET -1$$,
	$$'[1,2,3]' LIMIT 9223372036854775807$$, $$'[1,2,3]' LIMIT 2147483647 OFFSET 2147483647$$])
	AS tail;
TABLE bad_queries;
SET annpg.enable_custom_scan = off;
TABLE bad_queries;

-- operator classes
SELECT count(*) > 4, bool_and(amvalidate(c.oid))
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'hnsw';
CREATE OPERATOR CLASS mismatched_ops FOR TYPE vector USING hnsw AS
	OPERATOR 1 <=> (vector, vector) FOR ORDER BY float_ops,
	FUNCTION 1 l2_distance(vector, vector);
CREATE OPERATOR CLASS place_ops FOR TYPE point USING hnsw AS OPERATOR 3 ~=;
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'mismatched_ops';
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'place_ops';
SELECT pg_temp.try('CREATE INDEX ON items USING hnsw (embedding vector_l2_ops, place place_ops)');

SET client_min_messages = warning;
DROP TABLE items CASCADE;
DROP OPERATOR FAMILY mismatched_ops USING hnsw;
DROP OPERATOR FAMILY place_ops USING hnsw;

# A scan holds nodes and TIDs without pins.  When VACUUM frees them and other rows take them
# over, it still returns the rows of its snapshot, once each and in order.

setup
{
	CREATE TABLE items (id int, embedding vector(2)) WITH (autovacuum_enabled = off, vacuum_truncate = off);
	INSERT INTO items SELECT i, ARRAY[i / 3, 0] FROM generate_series(1, 18) i;
	CREATE INDEX items_index ON items USING hnsw (embedding vector_l2_ops);
}
setup { DELETE FROM items WHERE id BETWEEN 5 AND 11; }
setup { VACUUM (INDEX_CLEANUP off) items; }

teardown { DROP TABLE items; }

session reader
setup { SET enable_seqscan = off; SET enable_sort = off; }
step walk { SET annpg.strategy = walk; SET annpg.enable_custom_scan = on; }
step exhaustive { SET annpg.strategy = exhaustive; SET annpg.enable_custom_scan = on; }
step plain { SET annpg.strategy = auto; SET annpg.enable_custom_scan = off; }
step open
{
	BEGIN;
	DECLARE nearest CURSOR FOR SELECT embedding <-> '[0,0]' AS d FROM items ORDER BY d LIMIT 20;
	FETCH 3 FROM nearest;
}
step finish { FETCH ALL FROM nearest; COMMIT; }

session writer
step vacuum { VACUUM items; }
step reuse
{
	WITH new AS (INSERT INTO items SELECT 100 + i, ARRAY[0, i % 2 + 1] FROM generate_series(1, 7) i RETURNING ctid)
	SELECT min(ctid), max(ctid) FROM new;
}
step delete { DELETE FROM items; }

permutation walk open vacuum reuse finish
permutation exhaustive open vacuum reuse finish
permutation plain open vacuum reuse delete vacuum finish

# CREATE INDEX CONCURRENTLY adds the rows that its scan missed, and no other a second time,
# whether they are twins, on the list of NULLs, or nodes of their own.

setup
{
	CREATE TABLE items (id int, embedding vector(2));
	INSERT INTO items VALUES (1, '[1,0]'), (2, '[1,0]'), (3, NULL), (4, NULL), (5, '[5,0]');
	CREATE FUNCTION gate(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
}

teardown { DROP TABLE items; DROP FUNCTION gate; }

session builder
setup { SET enable_seqscan = off; SET enable_sort = off; }
step build { CREATE INDEX CONCURRENTLY items_index ON items USING hnsw (embedding vector_l2_ops) WHERE gate(id); }
step check
{
	SELECT annpg_verify('items_index');
	SELECT embedding <-> '[0,0]' AS d FROM items WHERE gate(id) ORDER BY d LIMIT 20;
}

session writer
step close_gate { SELECT pg_advisory_lock(1); }
step write
{
	INSERT INTO items VALUES (6, '[1,0]'), (7, NULL), (8, '[8,0]');
	UPDATE items SET embedding = '[4,0]' WHERE id = 5;
}
step open_gate { SELECT pg_advisory_unlock(1); }

permutation close_gate build write open_gate check

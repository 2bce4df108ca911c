# An insert that has not committed keeps its row, whatever VACUUM removes around it: the node
# that it joined as a twin, the nodes that lead to it, or the entry point.

setup
{
	CREATE TABLE items (id int, embedding vector(2)) WITH (autovacuum_enabled = off, vacuum_truncate = off);
	INSERT INTO items SELECT i, ARRAY[i, 0] FROM generate_series(1, 50) i;
	CREATE INDEX items_index ON items USING hnsw (embedding vector_l2_ops);
}
setup { DELETE FROM items; }

# The rows become removable even beside the transactions below.
setup { VACUUM (INDEX_CLEANUP off) items; }

teardown { DROP TABLE items; }

session writer
step begin { BEGIN; }
step insert_twin { INSERT INTO items VALUES (101, '[7,0]'); }
step insert_new { INSERT INTO items VALUES (102, '[20,1]'), (103, '[40,1]'); }
step commit { COMMIT; }
step rollback { ROLLBACK; }

session cleaner
setup { SET enable_seqscan = off; SET enable_sort = off; SET annpg.strategy = walk; }
step vacuum { VACUUM items; }
step refill { INSERT INTO items SELECT 200 + i, ARRAY[i, 9] FROM generate_series(1, 50) i; }
step search { SELECT id FROM items ORDER BY embedding <-> '[7,0]' LIMIT 2; }
step verify { SELECT annpg_verify('items_index'); }

permutation begin insert_twin vacuum search commit search verify
permutation begin insert_new vacuum commit search verify
permutation begin vacuum insert_twin refill commit search verify
permutation begin insert_twin insert_new vacuum rollback vacuum search refill search verify

# Each transaction inserts what would have been the other's nearest row.  They read no row that
# the other writes, so only the predicate lock on the index can stop one of them.

setup
{
	CREATE TABLE items (id int, embedding vector(2));
	INSERT INTO items SELECT i, ARRAY[i, 0] FROM generate_series(1, 50) i;
	CREATE INDEX ON items USING hnsw (embedding vector_l2_ops);
}

teardown { DROP TABLE items; }

session a
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; }
step a_plain { SET LOCAL annpg.enable_custom_scan = off; }
step a_search { SELECT id FROM items ORDER BY embedding <-> '[1,1]' LIMIT 1; }
step a_insert { INSERT INTO items VALUES (101, '[50,1]'); }
step a_commit { COMMIT; }

session b
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; }
step b_search { SELECT id FROM items ORDER BY embedding <-> '[50,1]' LIMIT 1; }
step b_insert { INSERT INTO items VALUES (102, '[1,1]'); }
step b_commit { COMMIT; }

permutation a_search b_search a_insert b_insert a_commit b_commit
permutation a_plain a_search b_search a_insert b_insert a_commit b_commit
permutation a_search a_insert b_search b_insert a_commit b_commit
permutation a_search a_insert a_commit b_search b_insert b_commit

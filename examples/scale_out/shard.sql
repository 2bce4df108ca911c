-- Run on each shard.
CREATE EXTENSION annpg;

CREATE TABLE items (id bigint PRIMARY KEY, category int NOT NULL, embedding vector(32) NOT NULL);
CREATE INDEX items_ann ON items USING hnsw (embedding vector_l2_ops, category);


-- The ivfflat access method, which builds the same graph as hnsw.  The Makefile adds its classes.

CREATE FUNCTION ivfflathandler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME', 'ann_ivfflat_handler' LANGUAGE C;
CREATE ACCESS METHOD ivfflat TYPE INDEX HANDLER ivfflathandler;
COMMENT ON ACCESS METHOD ivfflat IS 'hnsw under the name of pgvector''s other index';


-- The hnsw access method

CREATE FUNCTION hnswhandler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME', 'ann_hnsw_handler' LANGUAGE C;
CREATE ACCESS METHOD hnsw TYPE INDEX HANDLER hnswhandler;
COMMENT ON ACCESS METHOD hnsw IS 'graph index for nearest-neighbour search';

CREATE OPERATOR CLASS vector_l2_ops FOR TYPE vector USING hnsw AS
	OPERATOR 1 <-> (vector, vector) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 l2_distance(vector, vector);
CREATE OPERATOR CLASS vector_ip_ops FOR TYPE vector USING hnsw AS
	OPERATOR 1 <#> (vector, vector) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 vector_negative_inner_product(vector, vector),
	FUNCTION 2 inner_product(vector, vector);
CREATE OPERATOR CLASS vector_cosine_ops FOR TYPE vector USING hnsw AS
	OPERATOR 1 <=> (vector, vector) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 cosine_distance(vector, vector);
CREATE OPERATOR CLASS vector_l1_ops FOR TYPE vector USING hnsw AS
	OPERATOR 1 <+> (vector, vector) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 l1_distance(vector, vector);

CREATE OPERATOR CLASS halfvec_l2_ops FOR TYPE halfvec USING hnsw AS
	OPERATOR 1 <-> (halfvec, halfvec) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 l2_distance(halfvec, halfvec);
CREATE OPERATOR CLASS halfvec_ip_ops FOR TYPE halfvec USING hnsw AS
	OPERATOR 1 <#> (halfvec, halfvec) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 halfvec_negative_inner_product(halfvec, halfvec),
	FUNCTION 2 inner_product(halfvec, halfvec);
CREATE OPERATOR CLASS halfvec_cosine_ops FOR TYPE halfvec USING hnsw AS
	OPERATOR 1 <=> (halfvec, halfvec) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 cosine_distance(halfvec, halfvec);
CREATE OPERATOR CLASS halfvec_l1_ops FOR TYPE halfvec USING hnsw AS
	OPERATOR 1 <+> (halfvec, halfvec) FOR ORDER BY pg_catalog.float_ops,
	FUNCTION 1 l1_distance(halfvec, halfvec);

-- The planner has to be told that a distance may mean a trip to TOAST.

CREATE FUNCTION annpg_distance_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'ann_distance_support' LANGUAGE C STRICT;
ALTER FUNCTION l2_distance(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION inner_product(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION vector_negative_inner_product(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION cosine_distance(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION l1_distance(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION l2_distance(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION inner_product(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION halfvec_negative_inner_product(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION cosine_distance(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION l1_distance(halfvec, halfvec) SUPPORT annpg_distance_support;

CREATE FUNCTION annpg_simd() RETURNS text
	AS 'MODULE_PATHNAME', 'ann_simd_name' LANGUAGE C STABLE STRICT PARALLEL SAFE;

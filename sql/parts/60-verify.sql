
-- Checking an index

CREATE FUNCTION annpg_verify(index regclass) RETURNS bigint
	AS 'MODULE_PATHNAME', 'ann_verify' LANGUAGE C STRICT;
COMMENT ON FUNCTION annpg_verify(regclass) IS
	'raise an error if the index is damaged, or return its number of unreachable nodes';

-- Functions, operators and aggregates.  Sums are exact here, so every CPU agrees.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate

CREATE TEMP TABLE pairs (a vector, b vector);
INSERT INTO pairs VALUES
	('[3,0,4]', '[0,0,0]'), ('[3,0,4]', '[6,0,8]'), ('[3,0,4]', '[-3,0,-4]'),
	('[3,0,4]', '[0,12,0]'), ('[3,0,4]', '[0,3,4]');

-- distances, alike in all three types
SELECT a <-> b, a <#> b, a <=> b, a <+> b, inner_product(a, b), vector_l2_squared_distance(a, b)
FROM pairs;
SELECT a <-> b, a <#> b, a <=> b, a <+> b, inner_product(a, b), halfvec_l2_squared_distance(a, b)
FROM (SELECT a::halfvec, b::halfvec FROM pairs) AS halves;
SELECT a <-> b, a <#> b, a <=> b, a <+> b, inner_product(a, b), sparsevec_l2_squared_distance(a, b)
FROM (SELECT a::sparsevec, b::sparsevec FROM pairs) AS sparse;
SELECT vector_spherical_distance('[1,0]', '[0,1]'), halfvec_spherical_distance('[2]', '[-1]');
SELECT '[3e38]'::vector <-> '[-3e38]', '[3e38]'::vector <=> '[3e38]', '[1e-30]'::vector <=> '[1e-30]';
SELECT '[1]'::vector <-> '[1,2]';
SELECT '[1]'::halfvec <=> '[1,2]';
SELECT '{}/1'::sparsevec <#> '{}/2';

SELECT B'110010101' <~> B'011010100', B'1110' <%> B'0111', B'00' <%> B'00', B'10'::varbit <~> '01';
SELECT B'1' <~> B'10';
SELECT B'1' <%> B'10';

-- arithmetic
SELECT a + b, a - b, a * b, a || b FROM (VALUES ('[1,2]'::vector, '[0.5,-4]'::vector)) AS t (a, b);
SELECT a + b, a - b, a * b, a || b FROM (VALUES ('[2048,2]'::halfvec, '[1,-4]'::halfvec)) AS t (a, b);
SELECT '[3e38]'::vector + '[3e38]';
SELECT '[-3e38]'::vector - '[3e38]';
SELECT '[1e-30]'::vector * '[1e-30]';
SELECT '[65504]'::halfvec + '[16]';
SELECT '[1e-4]'::halfvec * '[1e-4]';
SELECT '[1]'::vector + '[1,2]';
SELECT array_fill(1, '{16000}')::vector || '[1]';

-- norms
SELECT vector_norm('[1,1,1,2,3]'), l2_norm('[3,4]'::halfvec), l2_norm('{2:3,9:4}/9'::sparsevec);
SELECT vector_norm('[3e38,3e38]') < 'Infinity';
SELECT l2_normalize('[3,4]'::vector), l2_normalize('[0,0]'::vector), l2_normalize('[3,4]'::halfvec);
SELECT l2_normalize('{2:1e-37,5:-3e38}/9'::sparsevec), l2_normalize('{}/3'::sparsevec);

-- shapes
SELECT vector_dims('[1,2,3]'::vector), vector_dims('[1,2,3]'::halfvec);
SELECT binary_quantize('[1,0,-1,2,-0,3,4,-5,6]'::vector), binary_quantize('[-1,6e-8]'::halfvec);
SELECT start, count, subvector('[1,2,3,4]'::vector, start, count),
	subvector('[1,2,3,4]'::halfvec, start, count)
FROM (VALUES (2, 2), (-1, 3), (4, 9), (2, 2147483647)) AS t (start, count);
SELECT subvector('[1,2]'::vector, 1, 0);
SELECT subvector('[1,2]'::vector, 3, 1);
SELECT subvector('[1,2]'::halfvec, -2147483648, -2147483648);

-- aggregates
SELECT avg(b), sum(b), avg(b::halfvec), sum(b::halfvec) FROM (SELECT b FROM pairs UNION ALL SELECT NULL) AS t;
SELECT avg(b) IS NULL, sum(b) IS NULL, avg(b::halfvec) IS NULL FROM pairs WHERE false;
SELECT avg(b) OVER (ROWS 1 PRECEDING), avg(b) OVER (ROWS UNBOUNDED PRECEDING) FROM pairs;
SELECT avg(v) FROM unnest('{[3e38],[3e38]}'::vector[]) AS v;
SELECT sum(v) FROM unnest('{[3e38],[3e38]}'::vector[]) AS v;
SELECT avg(v) FROM unnest('{[1],"[1,2]"}'::vector[]) AS v;
SELECT vector_accum(state, '[1,2]'), state FROM (SELECT '{1,5,5}'::float8[] OFFSET 0) AS t (state);
SELECT vector_combine('{0}', '{0}'), vector_combine('{1,2}', '{0}'), halfvec_combine('{1,2}', '{3,4}');
SELECT vector_combine('{1,2}', '{1,2,3}');
SELECT vector_accum('{}', '[1]');
SELECT halfvec_avg('{1,NULL}');

-- ordering: every type agrees with real[]
CREATE TEMP TABLE arrays AS
SELECT a::real[] FROM unnest(ARRAY[
	'{0}', '{-0}', '{-1}', '{-2}', '{1}', '{0,0}', '{0,1}', '{0,-1}', '{1,0}', '{1,-1}', '{0,0,2}',
	'{0,1,-2}']) AS a;
SELECT count(*),
	bool_and(vector_cmp(x.a::vector, y.a::vector) = btarraycmp(x.a, y.a)),
	bool_and(halfvec_cmp(x.a::halfvec, y.a::halfvec) = btarraycmp(x.a, y.a)),
	bool_and(sparsevec_cmp(x.a::sparsevec, y.a::sparsevec) = btarraycmp(x.a, y.a))
FROM arrays AS x, arrays AS y;
SELECT v < '[2]', v <= '[2]', v = '[2]', v <> '[2]', v >= '[2]', v > '[2]'
FROM unnest('{[1],[2],[3]}'::vector[]) AS v;
SELECT v < '[2]', v <= '[2]', v = '[2]', v <> '[2]', v >= '[2]', v > '[2]'
FROM unnest('{[1],[2],[3]}'::halfvec[]) AS v;
SELECT v < two, v <= two, v = two, v <> two, v >= two, v > two
FROM unnest('{[1],[2],[3]}'::vector[]::sparsevec[]) AS v, CAST('{1:2}/1' AS sparsevec) AS two;

CREATE UNIQUE INDEX ON pairs (b);
INSERT INTO pairs VALUES (NULL, '[-0,12,0]');
SET enable_seqscan = off;
SELECT b FROM pairs WHERE b > '[0,0,0]' ORDER BY b;
SELECT opcname, amvalidate(oid) FROM pg_opclass WHERE opcname ~ '^(vector|halfvec|sparsevec)_ops$' ORDER BY 1;

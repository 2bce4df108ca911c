-- Text input and output of the three types.
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION pg_temp.cast_text(literal text, type text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	result text;
	detail text;
BEGIN
	EXECUTE format('SELECT %L::%s::text', literal, type) INTO result;
	RETURN result;
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN concat_ws(' / ', SQLSTATE, SQLERRM, nullif(detail, ''));
END $$;

-- numbers
SELECT pg_temp.cast_text(literal, 'vector') FROM unnest(ARRAY[
	'[+1,.5,5.,1E2,1.0E-5,0x10,-0]', '[0.0001,999999,1234567,0.1]', '[1e-45,1e-46,-1e-46]',
	'[3.4028235e38]', '[4e38]', '[1,NaN]', '[-inf]', '[1_0]', '[1e]']) AS literal;
SELECT pg_temp.cast_text(literal, 'halfvec') FROM unnest(ARRAY[
	'[0.1,2049,2051,65519]', '[6e-8,1e-8,-1e-8]', '[1,65520]', '[infinity]']) AS literal;

-- the ways in which tools print a list
SELECT pg_temp.cast_text(literal, 'vector') FROM unnest(ARRAY[
	'[4, -0.25]', '{4,-0.25}', '[ 4.   -0.25]', E'[ 4.0e+00\r\n -2.5e-01]',
	E' [\n\t4 ,\f-0.25\n]\n']) AS literal;

-- each refusal names its cause and place
SELECT pg_temp.cast_text(literal, 'vector') FROM unnest(ARRAY[
	'', '1,2', 'array([1., 2.])', '[', '[1,2', '[1,', '[1,]', '[,1]', '[1,,2]', '[1-2]', '[1 - 2]',
	'[1,2}', '{1,2]', '[1,2] [3,4]', '[1 2 ... 9]', '[1, 2, ..., 9]', '[1,2...', '[0,5 1,5]',
	'[1 2,3]', '[0,5;1,5]', '[[1,2]]', '{1,NULL}', '[1, None]', '["1","2"]', '{1:1}/2', '[]', '{ }',
	'[1,a rather long stretch of text]']) AS literal;
SELECT '[0,5 1,5]'::halfvec;

SELECT pg_temp.cast_text(literal, 'sparsevec') FROM unnest(ARRAY[
	'{}/5', ' { +3 : 2.5 , 01 : -1 } / 5 ', '{9:0,1:0,1:1}/2', '{1000000000:1e-45}/1000000000',
	'{1:1e-46}/1', '{1:nan}/1', '{0:1}/2', '{3:1}/2', '{99999999999:1}/2', '{2:1,1:1,2:3}/2',
	'{}/0', '{}/1000000001', '[1,2]', '{1,2}/2', '{1:1,}/2', '{1:1 2:1}/2', '{1:1}', '{1:1}/',
	'{1:1}/2.0', '{1:1']) AS literal;

-- dimensions
SELECT pg_temp.cast_text('[1,2]', type) FROM unnest(ARRAY[
	'vector(2)', 'vector(3)', 'halfvec(1)', 'vector(0)', 'halfvec(16001)', 'vector(1,2)']) AS type;
SELECT pg_temp.cast_text('{}/2', 'sparsevec(3)');
SELECT vector_dims(('[' || repeat('1 ', 16000) || ']')::vector);
SELECT pg_temp.cast_text('[' || repeat('1 ', 16001) || ']', 'vector');
SELECT pg_temp.cast_text('{1:0' || repeat(',1:0', 16000) || '}/1', 'sparsevec');
SELECT format_type('vector'::regtype, 3), '{"[1,2]","[3,4]"}'::vector(2)[];

-- output ignores extra_float_digits
SET extra_float_digits = -3;
SELECT '[1.2345678]'::vector, '{1:1.2345678}/1'::sparsevec;

-- the binary forms
SELECT vector_send('[1,-2]'), halfvec_send('[1,-2]'), sparsevec_send('{2:1.5}/3');

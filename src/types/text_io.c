/*
 * text_io.c
 *	  Text input and output, casts from JSON, and type modifiers.
 */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "types/value.h"

/* Parse a vector or a halfvec, according to "type". */
static Datum
dense_from_text(FunctionCallInfo fcinfo, const AnnTypeLimits *type, const char *literal,
				int32 typmod)
{
	AnnInput input = {.type = type, .typmod = typmod};
	float x[ANN_MAX_DIMS];

	if (!ann_parse_dense(&input, literal, x))
	{
		ann_report_problem(&input, fcinfo->context);
		return (Datum) 0;
	}
	if (type == &ann_halfvec_limits)
		PG_RETURN_POINTER(ann_halfvec_narrow(x, input.dim));
	PG_RETURN_POINTER(ann_vector_from_floats(x, input.dim));
}

PG_FUNCTION_INFO_V1(ann_vector_in);
Datum
ann_vector_in(PG_FUNCTION_ARGS)
{
	return dense_from_text(fcinfo, &ann_vector_limits, PG_GETARG_CSTRING(0), PG_GETARG_INT32(2));
}

PG_FUNCTION_INFO_V1(ann_halfvec_in);
Datum
ann_halfvec_in(PG_FUNCTION_ARGS)
{
	return dense_from_text(fcinfo, &ann_halfvec_limits, PG_GETARG_CSTRING(0), PG_GETARG_INT32(2));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_in);
Datum
ann_sparsevec_in(PG_FUNCTION_ARGS)
{
	const char *literal = PG_GETARG_CSTRING(0);
	AnnInput input = {.type = &ann_sparsevec_limits, .typmod = PG_GETARG_INT32(2)};
	AnnSparseEntry *entries = palloc(ann_sparse_text_capacity(literal) * sizeof(AnnSparseEntry));
	AnnSparsevec *result;
	float *values;

	if (!ann_parse_sparse(&input, literal, entries))
	{
		ann_report_problem(&input, fcinfo->context);
		return (Datum) 0;
	}
	result = ann_sparsevec_new(input.dim, input.nnz);
	values = ann_sparsevec_values(result);
	for (int i = 0; i < input.nnz; i++)
	{
		result->indices[i] = entries[i].index;
		values[i] = entries[i].value;
	}
	pfree(entries);
	PG_RETURN_POINTER(result);
}

/* A JSON array of numbers is a dense literal, and any other JSON value is a bad one. */
static Datum
dense_from_json(FunctionCallInfo fcinfo, const AnnTypeLimits *type)
{
	return dense_from_text(fcinfo, type, text_to_cstring(PG_GETARG_TEXT_PP(0)), PG_GETARG_INT32(1));
}

static Datum
dense_from_jsonb(FunctionCallInfo fcinfo, const AnnTypeLimits *type)
{
	Jsonb *jsonb = PG_GETARG_JSONB_P(0);

	return dense_from_text(fcinfo, type, JsonbToCString(NULL, &jsonb->root, (int) VARSIZE(jsonb)),
						   PG_GETARG_INT32(1));
}

PG_FUNCTION_INFO_V1(ann_json_to_vector);
Datum
ann_json_to_vector(PG_FUNCTION_ARGS)
{
	return dense_from_json(fcinfo, &ann_vector_limits);
}

PG_FUNCTION_INFO_V1(ann_json_to_halfvec);
Datum
ann_json_to_halfvec(PG_FUNCTION_ARGS)
{
	return dense_from_json(fcinfo, &ann_halfvec_limits);
}

PG_FUNCTION_INFO_V1(ann_jsonb_to_vector);
Datum
ann_jsonb_to_vector(PG_FUNCTION_ARGS)
{
	return dense_from_jsonb(fcinfo, &ann_vector_limits);
}

PG_FUNCTION_INFO_V1(ann_jsonb_to_halfvec);
Datum
ann_jsonb_to_halfvec(PG_FUNCTION_ARGS)
{
	return dense_from_jsonb(fcinfo, &ann_halfvec_limits);
}

static char *
dense_to_text(const AnnVector *v)
{
	/* FLOAT_SHORTEST_DECIMAL_LEN counts a terminator, which makes room for the comma. */
	char *result = palloc((Size) v->dim * FLOAT_SHORTEST_DECIMAL_LEN + sizeof("[]"));
	char *p = result;

	for (int i = 0; i < v->dim; i++)
	{
		*p++ = i == 0 ? '[' : ',';
		p += float_to_shortest_decimal_bufn(v->x[i], p);
	}
	*p++ = ']';
	*p = '\0';
	return result;
}

PG_FUNCTION_INFO_V1(ann_vector_out);
Datum
ann_vector_out(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	char *result = dense_to_text(ann_datum_open(&holder, PG_GETARG_DATUM(0)));

	ann_datum_close(&holder);
	PG_RETURN_CSTRING(result);
}

PG_FUNCTION_INFO_V1(ann_halfvec_out);
Datum
ann_halfvec_out(PG_FUNCTION_ARGS)
{
	AnnVector *wide = ann_halfvec_widen(PG_GETARG_DATUM(0));
	char *result = dense_to_text(wide);

	pfree(wide);
	PG_RETURN_CSTRING(result);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_out);
Datum
ann_sparsevec_out(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnSparsevec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	const float *values = ann_sparsevec_values(v);
	Size integer_room = sizeof(CppAsString2(ANN_SPARSE_MAX_DIMS));
	char *result =
		palloc(v->nnz * (integer_room + FLOAT_SHORTEST_DECIMAL_LEN) + sizeof("{}/") + integer_room);
	char *p = result;

	*p++ = '{';
	for (int i = 0; i < v->nnz; i++)
	{
		if (i > 0)
			*p++ = ',';
		p += pg_ultoa_n(v->indices[i] + 1, p);
		*p++ = ':';
		p += float_to_shortest_decimal_bufn(values[i], p);
	}
	*p++ = '}';
	*p++ = '/';
	pg_ltoa(v->dim, p);
	ann_datum_close(&holder);
	PG_RETURN_CSTRING(result);
}

/* The type modifier is the dimension itself. */
static int32
parse_typmod(const AnnTypeLimits *type, ArrayType *modifiers)
{
	int count;
	const int32 *values = ArrayGetIntegerTypmods(modifiers, &count);

	if (count != 1)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("type %s takes one modifier, the number of dimensions", type->name)));
	if (values[0] < 1 || values[0] > type->max_dims)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("dimensions for type %s must be between 1 and %d", type->name,
							   type->max_dims)));
	return values[0];
}

PG_FUNCTION_INFO_V1(ann_vector_typmod_in);
Datum
ann_vector_typmod_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(parse_typmod(&ann_vector_limits, PG_GETARG_ARRAYTYPE_P(0)));
}

PG_FUNCTION_INFO_V1(ann_halfvec_typmod_in);
Datum
ann_halfvec_typmod_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(parse_typmod(&ann_halfvec_limits, PG_GETARG_ARRAYTYPE_P(0)));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_typmod_in);
Datum
ann_sparsevec_typmod_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(parse_typmod(&ann_sparsevec_limits, PG_GETARG_ARRAYTYPE_P(0)));
}

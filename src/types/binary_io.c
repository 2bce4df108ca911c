/*
 * binary_io.c
 *	  Binary input and output.  parse_binary.c describes the formats.
 *
 * A receive function consumes just its value; its caller objects to any excess.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "port/pg_bswap.h"

#include "types/value.h"

/* Consume a whole dense value, check its header, and return its body. */
static const char *
receive_dense(AnnInput *input, StringInfo message, int element_size)
{
	if (!ann_unpack_dense_header(input, message->data + message->cursor,
								 message->len - message->cursor, element_size))
		ann_report_problem(input, NULL);
	return pq_getmsgbytes(message, ANN_DENSE_WIRE_HEADER + input->dim * element_size) +
		   ANN_DENSE_WIRE_HEADER;
}

PG_FUNCTION_INFO_V1(ann_vector_recv);
Datum
ann_vector_recv(PG_FUNCTION_ARGS)
{
	AnnInput input = {.type = &ann_vector_limits, .typmod = PG_GETARG_INT32(2)};
	const char *body = receive_dense(&input, (StringInfo) PG_GETARG_POINTER(0), sizeof(float));
	AnnVector *result = ann_vector_new(input.dim);

	if (!ann_unpack_floats(&input, body, result->x, input.dim))
		ann_report_problem(&input, NULL);
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_halfvec_recv);
Datum
ann_halfvec_recv(PG_FUNCTION_ARGS)
{
	AnnInput input = {.type = &ann_halfvec_limits, .typmod = PG_GETARG_INT32(2)};
	const char *body = receive_dense(&input, (StringInfo) PG_GETARG_POINTER(0), sizeof(uint16));
	AnnHalfvec *result = ann_halfvec_new(input.dim);

	if (!ann_unpack_halves(&input, body, result->x, input.dim))
		ann_report_problem(&input, NULL);
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_recv);
Datum
ann_sparsevec_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	AnnInput input = {.type = &ann_sparsevec_limits, .typmod = PG_GETARG_INT32(2)};
	AnnSparsevec *result;
	const char *body;

	if (!ann_unpack_sparse_header(&input, message->data + message->cursor,
								  message->len - message->cursor))
		ann_report_problem(&input, NULL);
	body =
		pq_getmsgbytes(message, ANN_SPARSE_WIRE_HEADER + input.nnz * (int) sizeof(AnnSparseEntry)) +
		ANN_SPARSE_WIRE_HEADER;
	result = ann_sparsevec_new(input.dim, input.nnz);
	if (!ann_unpack_sparse_body(&input, body, result->indices, ann_sparsevec_values(result)))
		ann_report_problem(&input, NULL);
	PG_RETURN_POINTER(result);
}

/*
 * The binary form is the stored one with each field made big-endian.  In every
 * type, some 16-bit fields (perhaps none) are followed by 32-bit ones.
 */
static bytea *
to_network_order(const void *value, Size short_fields)
{
	Size size = VARSIZE(value);
	Size long_fields = (size - VARHDRSZ - short_fields * sizeof(uint16)) / sizeof(uint32);
	bytea *result = palloc(size);
	const uint16 *shorts_in = (const uint16 *) VARDATA(value);
	uint16 *shorts_out = (uint16 *) VARDATA(result);

	SET_VARSIZE(result, size);
	for (Size i = 0; i < short_fields; i++)
		shorts_out[i] = pg_hton16(shorts_in[i]);
	for (Size i = 0; i < long_fields; i++)
	{
		uint32 field;

		memcpy(&field, shorts_in + short_fields + 2 * i, sizeof(field));
		field = pg_hton32(field);
		memcpy(shorts_out + short_fields + 2 * i, &field, sizeof(field));
	}
	return result;
}

PG_FUNCTION_INFO_V1(ann_vector_send);
Datum
ann_vector_send(PG_FUNCTION_ARGS)
{
	AnnDatum holder;

	PG_RETURN_BYTEA_P(to_network_order(ann_datum_open(&holder, PG_GETARG_DATUM(0)), 2));
}

PG_FUNCTION_INFO_V1(ann_halfvec_send);
Datum
ann_halfvec_send(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnHalfvec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));

	PG_RETURN_BYTEA_P(to_network_order(v, 2 + v->dim));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_send);
Datum
ann_sparsevec_send(PG_FUNCTION_ARGS)
{
	AnnDatum holder;

	PG_RETURN_BYTEA_P(to_network_order(ann_datum_open(&holder, PG_GETARG_DATUM(0)), 0));
}

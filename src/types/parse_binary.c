/*
 * parse_binary.c
 *	  The binary forms of the vector types.  All fields are big-endian.
 *
 * vector		uint16 dim, uint16 0, dim float32s
 * halfvec		uint16 dim, uint16 0, dim float16s
 * sparsevec	int32 dim, int32 nnz, int32 0, nnz int32 indices from 0, nnz float32s
 */
#include <string.h>

#include "types/parse.h"

static inline uint16_t
read_uint16(const char *data, size_t i)
{
	uint16_t word;

	memcpy(&word, data + i * sizeof(word), sizeof(word));
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	word = __builtin_bswap16(word);
#endif
	return word;
}

static inline uint32_t
read_uint32(const char *data, size_t i)
{
	uint32_t word;

	memcpy(&word, data + i * sizeof(word), sizeof(word));
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
	word = __builtin_bswap32(word);
#endif
	return word;
}

bool
ann_unpack_dense_header(AnnInput *input, const char *data, size_t length, size_t element_size)
{
	if (length < ANN_DENSE_WIRE_HEADER)
		return ann_input_fail(input, ANN_PROBLEM_TOO_SHORT);
	input->dim = read_uint16(data, 0);
	if (!ann_input_check_dims(input))
		return false;
	if (read_uint16(data, 1) != 0)
		return ann_input_fail(input, ANN_PROBLEM_RESERVED_FIELD);
	if (length - ANN_DENSE_WIRE_HEADER < input->dim * element_size)
		return ann_input_fail(input, ANN_PROBLEM_TOO_SHORT);
	return true;
}

bool
ann_unpack_floats(AnnInput *input, const char *body, float *x, int n)
{
	for (int i = 0; i < n; i++)
	{
		uint32_t bits = read_uint32(body, i);

		memcpy(&x[i], &bits, sizeof(bits));
	}
	return ann_input_check_elements(input, x, n);
}

bool
ann_unpack_halves(AnnInput *input, const char *body, uint16_t *x, int n)
{
	int16_t largest = 0;

	for (int i = 0; i < n; i++)
	{
		int16_t magnitude;

		x[i] = read_uint16(body, i);
		magnitude = (int16_t) (x[i] & ANN_HALF_MAGNITUDE);
		if (magnitude > largest)
			largest = magnitude;
	}
	if (largest < ANN_HALF_INFINITY)
		return true;
	return ann_input_fail(input,
						  largest == ANN_HALF_INFINITY ? ANN_PROBLEM_INFINITY : ANN_PROBLEM_NAN);
}

bool
ann_unpack_sparse_header(AnnInput *input, const char *data, size_t length)
{
	if (length < ANN_SPARSE_WIRE_HEADER)
		return ann_input_fail(input, ANN_PROBLEM_TOO_SHORT);
	input->dim = (int32_t) read_uint32(data, 0);
	input->nnz = (int32_t) read_uint32(data, 1);
	if (!ann_input_check_dims_range(input))
		return false;
	if (input->nnz < 0)
		return ann_input_fail(input, ANN_PROBLEM_NEGATIVE_ENTRIES);
	if (input->nnz > ANN_SPARSE_MAX_ENTRIES)
		return ann_input_fail(input, ANN_PROBLEM_TOO_MANY_ENTRIES);
	if (input->nnz > input->dim)
		return ann_input_fail(input, ANN_PROBLEM_ENTRIES_EXCEED_DIMS);
	if (!ann_input_check_dims(input))
		return false;
	if (read_uint32(data, 2) != 0)
		return ann_input_fail(input, ANN_PROBLEM_RESERVED_FIELD);
	if (length - ANN_SPARSE_WIRE_HEADER < input->nnz * sizeof(AnnSparseEntry))
		return ann_input_fail(input, ANN_PROBLEM_TOO_SHORT);
	return true;
}

bool
ann_unpack_sparse_body(AnnInput *input, const char *body, int32_t *indices, float *values)
{
	int nnz = input->nnz;
	int32_t previous = -1;

	for (int i = 0; i < nnz; i++)
	{
		int32_t index = (int32_t) read_uint32(body, i);

		input->index = index;
		if (index < 0 || index >= input->dim)
			return ann_input_fail(input, ANN_PROBLEM_INDEX_RANGE);
		if (index == previous)
			return ann_input_fail(input, ANN_PROBLEM_INDEX_REPEATED);
		if (index < previous)
			return ann_input_fail(input, ANN_PROBLEM_INDEX_ORDER);
		indices[i] = previous = index;
	}
	if (!ann_unpack_floats(input, body + nnz * sizeof(int32_t), values, nnz))
		return false;
	for (int i = 0; i < nnz; i++)
	{
		if (values[i] == 0)
			return ann_input_fail(input, ANN_PROBLEM_STORED_ZERO);
	}
	return true;
}

/*
 * parsers.c
 *	  libFuzzer harness for the text and binary parsers.
 *
 * Every parser gets every input, in buffers of exactly the promised size so
 * that AddressSanitizer sees any overrun.  Whatever is accepted must be a valid
 * value, and numbers must read exactly as strtof() reads them.
 */
#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "types/decimal.h"
#include "types/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
check_number(const char *text)
{
	char *expected_end;
	float expected;
	float value;
	bool out_of_range;
	const char *end = ann_parse_float(text, text + strlen(text), &value, &out_of_range);

	errno = 0;
	expected = strtof(text, &expected_end);
	assert(out_of_range == (errno == ERANGE && (expected == 0 || isinf(expected))));
	assert(end == expected_end);
	assert(isnan(expected) ? isnan(value) : value == expected);
	assert(!signbit(value) == !signbit(expected));
}

/* The server quotes from the place of a problem, and counts bytes as characters up to it. */
static void
check_refusal(const AnnInput *input, const char *text)
{
	assert(input->problem != ANN_PROBLEM_NONE);
	if (input->where == NULL)
		return;
	assert(input->text == text && input->where >= text && input->where <= text + strlen(text));
	for (const char *p = text; p < input->where; p++)
		assert((unsigned char) *p < 0x80);
}

static void
check_dims(const AnnInput *input)
{
	assert(input->dim >= 1 && input->dim <= input->type->max_dims);
	assert(input->typmod == -1 || input->dim == input->typmod);
	assert(input->nnz >= 0 && input->nnz <= input->dim && input->nnz <= ANN_SPARSE_MAX_ENTRIES);
}

static void
check_entry(const AnnInput *input, int32_t previous_index, int32_t index, float value)
{
	assert(index > previous_index && index < input->dim);
	assert(isfinite(value) && value != 0);
}

static void
fuzz_dense_text(AnnInput input, const char *text)
{
	static float x[ANN_MAX_DIMS];
	const char *p = text;

	if (!ann_parse_dense(&input, text, x))
	{
		check_refusal(&input, text);
		return;
	}
	check_dims(&input);

	/* The literal holds these numbers and nothing else but punctuation. */
	for (int i = 0; i < input.dim; i++)
	{
		char *end;
		float expected = strtof(p + strspn(p, "[{, \t\n\v\f\r"), &end);

		assert(x[i] == expected && fabsf(expected) < input.type->overflow);
		p = end;
	}
	assert(p[strspn(p, "]} \t\n\v\f\r")] == '\0');
}

static void
fuzz_sparse_text(AnnInput input, const char *text)
{
	AnnSparseEntry *entries = malloc(ann_sparse_text_capacity(text) * sizeof(AnnSparseEntry));

	if (ann_parse_sparse(&input, text, entries))
	{
		check_dims(&input);
		for (int i = 0; i < input.nnz; i++)
			check_entry(&input, i > 0 ? entries[i - 1].index : -1, entries[i].index,
						entries[i].value);
	}
	else
		check_refusal(&input, text);
	free(entries);
}

static void
fuzz_vector_binary(AnnInput input, const char *data, size_t size)
{
	float *x;

	if (!ann_unpack_dense_header(&input, data, size, sizeof(float)))
		return;
	check_dims(&input);
	x = malloc(input.dim * sizeof(float));
	if (ann_unpack_floats(&input, data + ANN_DENSE_WIRE_HEADER, x, input.dim))
	{
		for (int i = 0; i < input.dim; i++)
			assert(isfinite(x[i]));
	}
	free(x);
}

static void
fuzz_halfvec_binary(AnnInput input, const char *data, size_t size)
{
	uint16_t *x;

	if (!ann_unpack_dense_header(&input, data, size, sizeof(uint16_t)))
		return;
	check_dims(&input);
	x = malloc(input.dim * sizeof(uint16_t));
	if (ann_unpack_halves(&input, data + ANN_DENSE_WIRE_HEADER, x, input.dim))
	{
		for (int i = 0; i < input.dim; i++)
			assert((x[i] & ANN_HALF_INFINITY) != ANN_HALF_INFINITY);
	}
	free(x);
}

static void
fuzz_sparse_binary(AnnInput input, const char *data, size_t size)
{
	int32_t *indices;
	float *values;

	if (!ann_unpack_sparse_header(&input, data, size))
		return;
	check_dims(&input);
	indices = malloc(input.nnz * sizeof(int32_t));
	values = malloc(input.nnz * sizeof(float));
	if (ann_unpack_sparse_body(&input, data + ANN_SPARSE_WIRE_HEADER, indices, values))
	{
		for (int i = 0; i < input.nnz; i++)
			check_entry(&input, i > 0 ? indices[i - 1] : -1, indices[i], values[i]);
	}
	free(indices);
	free(values);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *bytes = (const char *) data;
	char *text = strndup(bytes, size);
	int32_t typmod = size % 8 == 7 ? 3 : -1;
	AnnInput vector = {.type = &ann_vector_limits, .typmod = typmod};
	AnnInput halfvec = {.type = &ann_halfvec_limits, .typmod = typmod};
	AnnInput sparsevec = {.type = &ann_sparsevec_limits, .typmod = typmod};

	check_number(text);
	fuzz_dense_text(vector, text);
	fuzz_dense_text(halfvec, text);
	fuzz_sparse_text(sparsevec, text);
	fuzz_vector_binary(vector, bytes, size);
	fuzz_halfvec_binary(halfvec, bytes, size);
	fuzz_sparse_binary(sparsevec, bytes, size);
	free(text);
	return 0;
}

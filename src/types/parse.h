/*
 * parse.h
 *	  Readers of the text and binary forms of the vector types.
 *
 * These see untrusted bytes, so they are plain C that a fuzzer can drive with
 * no server: they allocate nothing and describe a failure instead of raising
 * it.  ann_report_problem() turns the description into an error.
 */
#ifndef ANN_PARSE_H
#define ANN_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "quant/codec.h"

#define ANN_SPARSE_MAX_DIMS 1000000000
#define ANN_SPARSE_MAX_ENTRIES 16000

/* Fields and values of an IEEE binary16. */
#define ANN_HALF_SIGN 0x8000
#define ANN_HALF_MAGNITUDE 0x7FFF
#define ANN_HALF_INFINITY 0x7C00

/* What tells one vector type's valid values from another's. */
typedef struct AnnTypeLimits
{
	const char *name;
	int32_t max_dims;
	float overflow; /* the least magnitude that rounds to infinity */
} AnnTypeLimits;

extern const AnnTypeLimits ann_vector_limits;
extern const AnnTypeLimits ann_halfvec_limits;
extern const AnnTypeLimits ann_sparsevec_limits;

typedef enum AnnProblem
{
	ANN_PROBLEM_NONE,

	/* Malformed text */
	ANN_PROBLEM_EXPECTED_BRACKET,
	ANN_PROBLEM_EXPECTED_BRACE,
	ANN_PROBLEM_EXPECTED_NUMBER,
	ANN_PROBLEM_EXPECTED_SEPARATOR,
	ANN_PROBLEM_EXPECTED_INDEX,
	ANN_PROBLEM_EXPECTED_COLON,
	ANN_PROBLEM_EXPECTED_DIMS,
	ANN_PROBLEM_CUT_OFF,
	ANN_PROBLEM_ABBREVIATED,
	ANN_PROBLEM_NESTED,
	ANN_PROBLEM_QUOTED,
	ANN_PROBLEM_NULL,
	ANN_PROBLEM_SEMICOLON,
	ANN_PROBLEM_MIXED_SEPARATORS,
	ANN_PROBLEM_WRONG_BRACKET,
	ANN_PROBLEM_TRAILING_TEXT,

	/* Malformed binary */
	ANN_PROBLEM_TOO_SHORT,
	ANN_PROBLEM_RESERVED_FIELD,
	ANN_PROBLEM_NEGATIVE_ENTRIES,
	ANN_PROBLEM_ENTRIES_EXCEED_DIMS,
	ANN_PROBLEM_INDEX_ORDER,
	ANN_PROBLEM_STORED_ZERO,

	/* Well formed, but not a value of the type */
	ANN_PROBLEM_NAN,
	ANN_PROBLEM_INFINITY,
	ANN_PROBLEM_OUT_OF_RANGE,
	ANN_PROBLEM_NO_DIMS,
	ANN_PROBLEM_TOO_MANY_DIMS,
	ANN_PROBLEM_TYPMOD,
	ANN_PROBLEM_TOO_MANY_ENTRIES,
	ANN_PROBLEM_INDEX_RANGE,
	ANN_PROBLEM_INDEX_REPEATED
} AnnProblem;

/* One value being read.  The caller sets the first two fields and zeroes the rest. */
typedef struct AnnInput
{
	const AnnTypeLimits *type;
	int32_t typmod; /* the dimension required, or -1 */

	int32_t dim;
	int32_t nnz;

	AnnProblem problem;
	const char *text;  /* the literal, if the problem has a place in one */
	const char *where; /* that place; all that precedes it is ASCII */
	int32_t index;     /* the sparse index at fault, as it was given */
} AnnInput;

typedef struct AnnSparseEntry
{
	int32_t index; /* from 0 */
	float value;
} AnnSparseEntry;

/* All of these return false after setting input->problem. */

/* limits.c */
extern bool ann_input_fail(AnnInput *input, AnnProblem problem);
extern bool ann_input_check_dims_range(AnnInput *input);
extern bool ann_input_check_dims(AnnInput *input); /* the range and the typmod */
extern bool ann_input_check_elements(AnnInput *input, const float *x, int n);

/* parse_text.c; "x" has room for ANN_MAX_DIMS, "entries" for ann_sparse_text_capacity() */
extern bool ann_parse_dense(AnnInput *input, const char *text, float *x);
extern int ann_sparse_text_capacity(const char *text);
extern bool ann_parse_sparse(AnnInput *input, const char *text, AnnSparseEntry *entries);

/* parse_binary.c; a valid header vouches that the body after it is all there */
#define ANN_DENSE_WIRE_HEADER 4
#define ANN_SPARSE_WIRE_HEADER 12

extern bool ann_unpack_dense_header(AnnInput *input, const char *data, size_t length,
									size_t element_size);
extern bool ann_unpack_floats(AnnInput *input, const char *body, float *x, int n);
extern bool ann_unpack_halves(AnnInput *input, const char *body, uint16_t *x, int n);
extern bool ann_unpack_sparse_header(AnnInput *input, const char *data, size_t length);
extern bool ann_unpack_sparse_body(AnnInput *input, const char *body, int32_t *indices,
								   float *values);

#endif /* ANN_PARSE_H */

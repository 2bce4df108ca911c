/*
 * vector.h
 *	  The stored forms of vector, halfvec and sparsevec, and their distances.
 *
 * The layouts are pgvector's.  Every element is finite.
 */
#ifndef ANN_VECTOR_H
#define ANN_VECTOR_H

#include "compat.h"
#include "quant/codec.h"

typedef struct AnnVector
{
	int32 vl_len_; /* varlena header (do not touch directly!) */
	uint16 dim;
	uint16 unused; /* always zero */
	float x[FLEXIBLE_ARRAY_MEMBER];
} AnnVector;

typedef struct AnnHalfvec
{
	int32 vl_len_; /* varlena header (do not touch directly!) */
	uint16 dim;
	uint16 unused;                   /* always zero */
	uint16 x[FLEXIBLE_ARRAY_MEMBER]; /* IEEE binary16 */
} AnnHalfvec;

typedef struct AnnSparsevec
{
	int32 vl_len_; /* varlena header (do not touch directly!) */
	int32 dim;
	int32 nnz;
	int32 unused;                         /* always zero */
	int32 indices[FLEXIBLE_ARRAY_MEMBER]; /* from 0, ascending; nnz non-zero floats follow */
} AnnSparsevec;

static inline float *
ann_sparsevec_values(const AnnSparsevec *v)
{
	return (float *) (v->indices + v->nnz);
}

/* New values, with their elements left for the caller to fill in. */
extern AnnVector *ann_vector_new(int dim);
extern AnnHalfvec *ann_halfvec_new(int dim);
extern AnnSparsevec *ann_sparsevec_new(int dim, int nnz);

/*
 * A datum opened for reading.  A plain value is read where it lies.  One with
 * a one-byte header is misaligned, so it is moved into this struct, which is
 * much cheaper than the allocation that detoasting would make.
 */
typedef struct AnnDatum
{
	void *detoasted;
	int32 aligned[(VARHDRSZ + VARATT_SHORT_MAX) / sizeof(int32) + 1];
} AnnDatum;

/* The result lasts until "holder" is closed or goes out of scope. */
static inline const void *
ann_datum_open(AnnDatum *holder, Datum datum)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);
	Size size;

	holder->detoasted = NULL;
	if (!VARATT_IS_EXTENDED(value))
		return value;
	if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
	{
		holder->detoasted = pg_detoast_datum(value);
		return holder->detoasted;
	}
	size = VARSIZE_SHORT(value) - VARHDRSZ_SHORT;
	SET_VARSIZE(holder->aligned, VARHDRSZ + size);
	memcpy(&holder->aligned[1], VARDATA_SHORT(value), size);
	return holder->aligned;
}

/* Optional where the memory context is about to be reset. */
static inline void
ann_datum_close(AnnDatum *holder)
{
	if (holder->detoasted != NULL)
		pfree(holder->detoasted);
}

/*
 * The value of the metric's operator, so ANN_METRIC_IP gives the negated inner
 * product.  The operators and index scans share these, and agree to the bit.
 * Raises an error if the dimensions differ.
 */
extern double ann_vector_distance(AnnMetric metric, const AnnVector *a, const AnnVector *b);
extern double ann_halfvec_distance(AnnMetric metric, const AnnHalfvec *a, const AnnHalfvec *b);
extern double ann_sparsevec_distance(AnnMetric metric, const AnnSparsevec *a,
									 const AnnSparsevec *b);
extern double ann_bit_distance(AnnMetric metric, const struct varlena *a, const struct varlena *b);

extern void ann_check_same_dims(int a, int b);

/* The functions behind the distance operators. */
extern PGDLLEXPORT Datum ann_vector_l2_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_vector_negative_inner_product(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_vector_cosine_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_vector_l1_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_halfvec_l2_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_halfvec_negative_inner_product(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_halfvec_cosine_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_halfvec_l1_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_sparsevec_l2_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_sparsevec_negative_inner_product(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_sparsevec_cosine_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_sparsevec_l1_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_hamming_distance(PG_FUNCTION_ARGS);
extern PGDLLEXPORT Datum ann_jaccard_distance(PG_FUNCTION_ARGS);

#endif /* ANN_VECTOR_H */

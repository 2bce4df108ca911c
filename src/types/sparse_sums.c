/*
 * sparse_sums.c
 *	  The sums that distances between sparse vectors are made of.
 *
 * Merging two index lists usually mispredicts every other branch.  So where
 * the dimension allows, one vector is spread out in a table and the other is
 * looked up in it.  Both ways add the same terms in the same order.
 *
 * Everything is inlined, to give each metric loops of its own.
 */
#include "postgres.h"

#include <math.h>

#include "types/sparse_sums.h"

/* Room for the vocabularies of language models.  Only the pages in use take memory. */
#define TABLE_DIMS (1 << 18)

/* All zero between calls: nothing can raise an error while it is in use. */
static float table[TABLE_DIMS];

/*
 * Each is taken in index order, so swapping the vectors only swaps "a" and "b".  One
 * running float would round more often than an index's bounds allow for.
 */
typedef struct SparseSums
{
	double shared; /* of shared_term() */
	double a;      /* of lone_term(), for each vector */
	double b;
} SparseSums;

/* The term of an index that both vectors have. */
static pg_attribute_always_inline float
shared_term(AnnMetric metric, float a, float b)
{
	if (metric == ANN_METRIC_L2)
		return (a - b) * (a - b);
	return metric == ANN_METRIC_L1 ? fabsf(a - b) : a * b;
}

/* The term of an index that only one has; for the cosine, its part of the squared norm. */
static pg_attribute_always_inline float
lone_term(AnnMetric metric, float value)
{
	return metric == ANN_METRIC_L1 ? fabsf(value) : value * value;
}

static pg_attribute_always_inline SparseSums
sums_by_merging(AnnMetric metric, const AnnSparsevec *a, const AnnSparsevec *b)
{
	const float *a_values = ann_sparsevec_values(a);
	const float *b_values = ann_sparsevec_values(b);
	SparseSums sums = {0};
	int i = 0;
	int j = 0;

	while (i < a->nnz && j < b->nnz)
	{
		int32 a_index = a->indices[i];
		int32 b_index = b->indices[j];

		if (a_index < b_index)
		{
			do
				sums.a += lone_term(metric, a_values[i]);
			while (++i < a->nnz && a->indices[i] < b_index);
		}
		else if (b_index < a_index)
		{
			do
				sums.b += lone_term(metric, b_values[j]);
			while (++j < b->nnz && b->indices[j] < a_index);
		}
		else
		{
			sums.shared += shared_term(metric, a_values[i], b_values[j]);
			if (metric == ANN_METRIC_COSINE)
			{
				sums.a += lone_term(metric, a_values[i]);
				sums.b += lone_term(metric, b_values[j]);
			}
			i++;
			j++;
		}
	}
	for (; i < a->nnz; i++)
		sums.a += lone_term(metric, a_values[i]);
	for (; j < b->nnz; j++)
		sums.b += lone_term(metric, b_values[j]);
	return sums;
}

/* The modulus keeps a damaged index inside the table. */
static inline float *
slot_of(const AnnSparsevec *v, int entry)
{
	return &table[(uint32) v->indices[entry] % TABLE_DIMS];
}

static pg_attribute_always_inline SparseSums
sums_by_lookup(AnnMetric metric, const AnnSparsevec *a, const AnnSparsevec *b)
{
	const float *a_values = ann_sparsevec_values(a);
	const float *b_values = ann_sparsevec_values(b);
	SparseSums sums = {0};

	for (int i = 0; i < a->nnz; i++)
		*slot_of(a, i) = a_values[i];
	for (int j = 0; j < b->nnz; j++)
	{
		float *slot = slot_of(b, j);

		if (metric == ANN_METRIC_IP || metric == ANN_METRIC_COSINE)
		{
			sums.shared += shared_term(metric, *slot, b_values[j]);
			sums.b += lone_term(metric, b_values[j]);
		}
		else
		{
			/* One of the two terms is zero.  Clearing the slot leaves a's lone entries. */
			float shared = b_values[j] * (float) (fabsf(*slot) > 0);

			sums.shared += shared_term(metric, *slot, shared);
			sums.b += lone_term(metric, b_values[j] - shared);
			*slot = 0;
		}
	}
	for (int i = 0; i < a->nnz; i++)
	{
		sums.a += lone_term(metric, *slot_of(a, i));
		*slot_of(a, i) = 0;
	}
	return sums;
}

static pg_attribute_always_inline SparseSums
sparse_sums(AnnMetric metric, const AnnSparsevec *a, const AnnSparsevec *b)
{
	int fewer = Min(a->nnz, b->nnz);
	bool nearly_dense = fewer > a->dim - a->dim / 8;
	bool lopsided = fewer < Max(a->nnz, b->nnz) / 8;

	/* Either of those makes a merge run predictably, and then it is the faster. */
	if (a->dim > TABLE_DIMS || nearly_dense || lopsided)
		return sums_by_merging(metric, a, b);
	return sums_by_lookup(metric, a, b);
}

float
ann_sparse_l2_squared(const AnnSparsevec *a, const AnnSparsevec *b)
{
	SparseSums sums = sparse_sums(ANN_METRIC_L2, a, b);

	return (float) (sums.shared + (sums.a + sums.b));
}

float
ann_sparse_dot(const AnnSparsevec *a, const AnnSparsevec *b)
{
	return (float) sparse_sums(ANN_METRIC_IP, a, b).shared;
}

float
ann_sparse_l1(const AnnSparsevec *a, const AnnSparsevec *b)
{
	SparseSums sums = sparse_sums(ANN_METRIC_L1, a, b);

	return (float) (sums.shared + (sums.a + sums.b));
}

AnnCosineSums
ann_sparse_cosine(const AnnSparsevec *a, const AnnSparsevec *b)
{
	SparseSums sums = sparse_sums(ANN_METRIC_COSINE, a, b);

	return (AnnCosineSums){(float) sums.shared, (float) sums.a, (float) sums.b};
}

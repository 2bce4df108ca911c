/*
 * simd.h
 *	  Arithmetic kernels, and the table through which they are called.
 *
 * Plain C with no server headers.  Every kernel takes any length from 0 to
 * 64,000 and any alignment that its element type allows, and reads nothing past
 * the end of its arguments.  Float sums may differ between sets in their last
 * bits; every other result is the same in all sets.
 */
#ifndef ANN_SIMD_H
#define ANN_SIMD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/*
 * Every set spreads a float sum over at least 16 partial sums, so that no term
 * passes through more than this many roundings, its own included.
 */
static inline int
ann_sum_roundings(int n)
{
	return n / 16 + 12;
}

/* The three sums that a cosine is made of. */
typedef struct AnnCosineSums
{
	float dot;
	float square_a;
	float square_b;
} AnnCosineSums;

/* How many bits are set in both of two strings, and in either. */
typedef struct AnnJaccardCounts
{
	int64_t both;
	int64_t either;
} AnnJaccardCounts;

/* Small enough that sixteen products add up in an int16. */
#define ANN_MATMUL_MAX 31
#define ANN_MATMUL_STRIDE_UNIT 32

/* Rows are packed, and multiplied fastest, in groups of this many. */
#define ANN_MATMUL_GROUP 32

static inline size_t
ann_matmul_packed_size(int b_rows, int stride)
{
	size_t groups = ((size_t) b_rows + ANN_MATMUL_GROUP - 1) / ANN_MATMUL_GROUP;

	return groups * ANN_MATMUL_GROUP * (size_t) stride;
}

/* Writes ann_matmul_packed_size() bytes, which are best 64-byte aligned. */
extern void ann_matmul_pack(const int8_t *b, int b_rows, int stride, void *packed);

#define ANN_ROW_COLUMNS 256

/* Floats that are not negative compare as their bits do.  The lowest make way for the column. */
static inline int32_t
ann_column_key(float distance, int column)
{
	int32_t bits;

	memcpy(&bits, &distance, sizeof(bits));
	return (bits & -ANN_ROW_COLUMNS) | column;
}

/*
 * What the 16 values of a nibble stand for: the levels that fit a bell curve
 * best (Lloyd-Max), with the top bit as the sign.  Stored codes depend on these.
 */
static const int8_t ann_nibble_levels[16] = {3,  9,  15,  22,  29,  37,  48,  63,
											 -3, -9, -15, -22, -29, -37, -48, -63};

/* x86 multiplies unsigned bytes by signed ones, so nibble_dots adds this to each level. */
#define ANN_NIBBLE_BIAS 64

/*
 * A subspace has so many centroids, of up to so many pairs of dimensions.  They
 * are laid out as int8_t[pairs][ANN_CENTROIDS][2].
 */
#define ANN_CENTROIDS 256
#define ANN_CENTROID_MAX_PAIRS 32

/* centroid_dots divides by two to this power. */
#define ANN_CENTROID_SHIFT 7

/* The unsigned integers v for which (v & mask) - low <= span, all in their own width. */
typedef struct AnnBitRange
{
	uint64_t mask;
	uint64_t low;
	uint64_t span;
} AnnBitRange;

typedef struct AnnKernels
{
	const char *name; /* "portable", "avx2", "avx512" or "neon" */

	/* Floats.  Sums are float32, and swapping the arguments changes no bit. */
	float (*l2_squared)(const float *a, const float *b, int n);
	float (*dot)(const float *a, const float *b, int n);
	float (*l1)(const float *a, const float *b, int n);
	AnnCosineSums (*cosine)(const float *a, const float *b, int n);

	/* The same over IEEE halves, which are widened to float32 first. */
	float (*half_l2_squared)(const uint16_t *a, const uint16_t *b, int n);
	float (*half_dot)(const uint16_t *a, const uint16_t *b, int n);
	float (*half_l1)(const uint16_t *a, const uint16_t *b, int n);
	AnnCosineSums (*half_cosine)(const uint16_t *a, const uint16_t *b, int n);

	/* Narrowing rounds to nearest even, and overflows to infinity. */
	void (*half_to_float)(const uint16_t *halves, float *floats, int n);
	void (*float_to_half)(const float *floats, uint16_t *halves, int n);

	/* Bit strings, of any number of bytes. */
	int64_t (*hamming)(const uint8_t *a, const uint8_t *b, int bytes);
	AnnJaccardCounts (*jaccard_counts)(const uint8_t *a, const uint8_t *b, int bytes);

	/* The largest |values[i] - mean[i]|, NaNs aside.  A NULL mean is zero. */
	float (*max_abs)(const float *values, const float *mean, int n);

	/*
	 * out[i] = (values[i] - mean[i]) * scale, rounded to nearest even and held
	 * within +-limit.  A NULL mean is zero, and NaN becomes -limit.
	 */
	void (*round_to_int8)(const float *values, const float *mean, float scale, int limit,
						  int8_t *out, int n);

	/* The same with no mean and a limit of INT16_MAX. */
	void (*round_to_int16)(const float *values, float scale, int16_t *out, int n);

	/* out[i] = scale * code[i] */
	void (*int8_to_float)(const int8_t *code, float scale, float *out, int n);

	/* Exact if no value is -128. */
	int32_t (*int8_dot)(const int8_t *a, const int8_t *b, int n);

	/*
	 * A query against "count" codes that start "stride" bytes apart.  The query's
	 * absolute values must add up to less than 2^24.
	 */
	void (*query_dots)(const int16_t *query, const int8_t *codes, int n, size_t stride, int count,
					   int32_t *out);

	/*
	 * The same for codes of two levels a byte, each raised by ANN_NIBBLE_BIAS.  The
	 * low nibble of byte i meets query[i], and the high one query[bytes + i].
	 */
	void (*nibble_dots)(const int8_t *query, const uint8_t *codes, int bytes, size_t stride,
						int count, int32_t *out);

	/* The product of two such codes, with no bias. */
	int32_t (*nibble_dot)(const uint8_t *a, const uint8_t *b, int bytes);

	/* For each code, the sum of those query[i] for which bit i % 8 of byte i / 8 is set. */
	void (*bit_dots)(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
					 int32_t *out);

	/*
	 * The least of squared distance * ANN_CENTROIDS + number, over all centroids.
	 * The point's values lie within +-127.
	 */
	int32_t (*nearest_centroid)(const int16_t *point, const int8_t *centroids, int pairs);

	/*
	 * A query's product with each centroid, shifted and rounded half up.  The
	 * query's absolute values must add up to less than 2^15.
	 */
	void (*centroid_dots)(const int16_t *query, const int8_t *centroids, int pairs, int16_t *out);

	/* The L1 distance from a query to scale * code. */
	float (*query_l1)(const float *query, const int8_t *code, float scale, int n);

	/* Negates the values that the seed picks: see ann_sign_bits(). */
	void (*flip_signs)(float *values, int n, uint64_t seed);

	/* The Walsh-Hadamard transform, times "scale"; n is a power of two. */
	void (*hadamard)(float *values, int n, float scale);

	/*
	 * Dot products of a rows with b rows, each row "stride" bytes long, into
	 * out[i * out_stride + j].  Values lie within +-ANN_MATMUL_MAX.  The stride
	 * is a multiple of ANN_MATMUL_STRIDE_UNIT, and "b" was laid out by
	 * ann_matmul_pack().
	 */
	void (*matmul)(const int8_t *a, int a_rows, const void *packed, int b_rows, int stride,
				   int32_t *out, int out_stride);

	/*
	 * out[i] = |square + squares[i] + factor * scales[i] * dots[i]|, for 1 to
	 * ANN_ROW_COLUMNS columns.  Returns the column of the least ann_column_key().
	 */
	int (*row_distances)(const int32_t *dots, const float *scales, const float *squares,
						 float factor, float square, float *out, int n);

	/*
	 * For those of such a row's distances that are below the limit, lists the
	 * distance's bits with the sign set, above first + i.  "out" has room for n.
	 */
	int (*rank_below)(const float *distances, int n, float limit, uint32_t first, uint64_t *out);

	/*
	 * Moves the items up to the pivot to the front and counts them, and the others
	 * to "above", which has room for n.  Both keep their order.
	 */
	int (*split_at)(uint64_t *items, int n, uint64_t pivot, uint64_t *above);

	/* out[i] = int8_dot(a, b[i], n) */
	void (*int8_dots)(const int8_t *a, const int8_t *const *b, int n, int count, int32_t *out);

	/*
	 * Clears bit i % 64 of bits[i / 64] unless value i, of 1, 2, 4 or 8 bytes, is in
	 * the range.  The rest of the last word is cleared too.
	 */
	void (*keep_range)(const void *column, int width, int n, AnnBitRange range, uint64_t *bits);
} AnnKernels;

/* The kernels in use: the portable set until ann_simd_select() is called. */
extern AnnKernels ann_kernels;

/*
 * Fill ann_kernels with the best set that the CPU has, but none above "cap".
 */
typedef enum AnnSimdCap
{
	ANN_SIMD_PORTABLE,
	ANN_SIMD_NEON,
	ANN_SIMD_AVX2,
	ANN_SIMD_AVX512
} AnnSimdCap;

extern void ann_simd_select(AnnSimdCap cap);

/*
 * Word number "index" of the SplitMix64 stream of a seed.  flip_signs negates
 * value i if bit i % 64 of word i / 64 is set.  Stored codes depend on this.
 */
static inline uint64_t
ann_sign_bits(uint64_t seed, int index)
{
	uint64_t bits = seed + ((uint64_t) index + 1) * UINT64_C(0x9E3779B97F4A7C15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
	return bits ^ (bits >> 31);
}

#endif /* ANN_SIMD_H */

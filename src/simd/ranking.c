/*
 * ranking.c
 *	  The kernels with which a build ranks candidates, in every set.
 *
 * At a few hundred dimensions they cost more than the matrix products do.
 */
#include <math.h>

#include "simd/ranking.h"
#include "simd/sets.h"

#define SIGN_BIT UINT32_C(0x80000000)

/* Compilers vectorise this for whichever target it is inlined into. */
static ANN_SPECIALIZED int
row_distances(const int32_t *restrict dots, const float *restrict scales,
			  const float *restrict squares, float factor, float square, float *restrict out, int n)
{
	int32_t least = INT32_MAX;

	for (int i = 0; i < n; i++)
	{
		float distance = fabsf(square + squares[i] + factor * scales[i] * (float) dots[i]);
		int32_t key = ann_column_key(distance, i);

		out[i] = distance;
		least = key < least ? key : least;
	}
	return least % ANN_ROW_COLUMNS;
}

static inline uint64_t
ranked(float distance, uint32_t number)
{
	uint32_t bits;

	memcpy(&bits, &distance, sizeof(bits));
	return (uint64_t) (bits | SIGN_BIT) << 32 | number;
}

int
ann_row_distances(const int32_t *dots, const float *scales, const float *squares, float factor,
				  float square, float *out, int n)
{
	return row_distances(dots, scales, squares, factor, square, out, n);
}

int
ann_rank_below(const float *distances, int n, float limit, uint32_t first, uint64_t *out)
{
	int count = 0;

	for (int start = 0; start < n; start += 16)
	{
		int end = start + 16 < n ? start + 16 : n;
		int below = 0;

		for (int i = start; i < end; i++)
			below += distances[i] < limit;
		for (int i = start; i < end && below > 0; i++)
		{
			out[count] = ranked(distances[i], first + i);
			count += distances[i] < limit;
		}
	}
	return count;
}

int
ann_split_at(uint64_t *items, int n, uint64_t pivot, uint64_t *above)
{
	size_t low = 0;

	for (size_t i = 0; i < (size_t) n; i++)
	{
		uint64_t item = items[i];

		items[low] = item;
		above[i - low] = item;
		low += item <= pivot;
	}
	return (int) low;
}

void
ann_int8_dots(const int8_t *a, const int8_t *const *b, int n, int count, int32_t *out)
{
	for (int i = 0; i < count; i++)
		out[i] = ann_kernels.int8_dot(a, b[i], n);
}

#ifdef ANN_HAVE_X86
#include "simd/avx512.h"

#define AVX2 __attribute__((target("avx2")))

static AVX2 int
avx2_row_distances(const int32_t *dots, const float *scales, const float *squares, float factor,
				   float square, float *out, int n)
{
	return row_distances(dots, scales, squares, factor, square, out, n);
}

static AVX2 int
avx2_rank_below(const float *distances, int n, float limit, uint32_t first, uint64_t *out)
{
	__m256 limits = _mm256_set1_ps(limit);
	int count = 0;
	int i = 0;

	while (i + 8 <= n)
	{
		int start = i;
		uint64_t mask = 0;

		for (; i + 8 <= n && i < start + 64; i += 8)
			mask |= (uint64_t) _mm256_movemask_ps(
						_mm256_cmp_ps(_mm256_loadu_ps(distances + i), limits, _CMP_LT_OQ))
					<< (i - start);
		for (; mask != 0; mask &= mask - 1)
		{
			int at = start + __builtin_ctzll(mask);

			out[count++] = ranked(distances[at], first + at);
		}
	}
	return count + ann_rank_below(distances + i, n - i, limit, first + i, out + count);
}

void
ann_simd_use_avx2_ranking(AnnKernels *kernels)
{
	kernels->row_distances = avx2_row_distances;
	kernels->rank_below = avx2_rank_below;
}

static inline AVX512 __m512i
lane_numbers(void)
{
	return _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
}

static AVX512 int
avx512_row_distances(const int32_t *dots, const float *scales, const float *squares, float factor,
					 float square, float *out, int n)
{
	__m512i least = _mm512_set1_epi32(INT32_MAX);
	__m512i columns = lane_numbers();

	for (int i = 0; i < n; i += 16)
	{
		__mmask16 lanes = (__mmask16) first_lanes(n - i);
		__m512 sum = square + _mm512_maskz_loadu_ps(lanes, squares + i);
		__m512 weight = factor * _mm512_maskz_loadu_ps(lanes, scales + i);
		__m512 dot = _mm512_cvtepi32_ps(_mm512_maskz_loadu_epi32(lanes, dots + i));
		__m512 distance = _mm512_abs_ps(sum + weight * dot);
		__m512i high = _mm512_castps_si512(distance) & _mm512_set1_epi32(-ANN_ROW_COLUMNS);

		/* The row is read at once, and a masked store cannot be forwarded. */
		if (i + 16 <= n)
			_mm512_storeu_ps(out + i, distance);
		else
			_mm512_mask_storeu_ps(out + i, lanes, distance);
		least = _mm512_mask_min_epi32(least, lanes, least, high | columns);
		columns = _mm512_add_epi32(columns, _mm512_set1_epi32(16));
	}
	return _mm512_reduce_min_epi32(least) % ANN_ROW_COLUMNS;
}

/* Few pass as a rule, so all of the row's columns are listed before any distance is read. */
static AVX512 int
avx512_rank_below(const float *distances, int n, float limit, uint32_t first, uint64_t *out)
{
	int32_t passing[ANN_ROW_COLUMNS + 16];
	__m512i columns = lane_numbers();
	int count = 0;

	for (int i = 0; i < n; i += 16)
	{
		__mmask16 lanes = (__mmask16) first_lanes(n - i);
		__mmask16 below = _mm512_mask_cmp_ps_mask(
			lanes, _mm512_maskz_loadu_ps(lanes, distances + i), _mm512_set1_ps(limit), _CMP_LT_OQ);

		_mm512_storeu_si512(passing + count, _mm512_maskz_compress_epi32(below, columns));
		count += __builtin_popcount(below);
		columns = _mm512_add_epi32(columns, _mm512_set1_epi32(16));
	}
	for (int i = 0; i < count; i++)
		out[i] = ranked(distances[passing[i]], first + passing[i]);
	return count;
}

static AVX512 int
avx512_split_at(uint64_t *items, int n, uint64_t pivot, uint64_t *above)
{
	__m512i pivots = _mm512_set1_epi64((int64_t) pivot);
	int low = 0;
	int i = 0;

	for (; i + 8 <= n; i += 8)
	{
		__m512i some = _mm512_loadu_si512(items + i);
		__mmask8 within = _mm512_cmple_epu64_mask(some, pivots);

		_mm512_storeu_si512(items + low, _mm512_maskz_compress_epi64(within, some));
		_mm512_storeu_si512(above + i - low, _mm512_maskz_compress_epi64((__mmask8) ~within, some));
		low += __builtin_popcount(within);
	}
	if (i < n)
	{
		__mmask8 lanes = (__mmask8) first_lanes(n - i);
		__m512i some = _mm512_maskz_loadu_epi64(lanes, items + i);
		__mmask8 within = _mm512_mask_cmple_epu64_mask(lanes, some, pivots);

		_mm512_mask_storeu_epi64(items + low, lanes, _mm512_maskz_compress_epi64(within, some));
		_mm512_mask_storeu_epi64(above + i - low, lanes,
								 _mm512_maskz_compress_epi64((__mmask8) ~within, some));
		low += __builtin_popcount(within);
	}
	return low;
}

/* The instruction wants one side unsigned, so b is raised by 128, which "excess" cancels. */
static AVX512 void
avx512_int8_dots(const int8_t *a, const int8_t *const *b, int n, int count, int32_t *out)
{
	__m512i zero = _mm512_setzero_si512();
	__m512i bias = _mm512_set1_epi8(-128);
	__m512i excess = zero;

	for (ptrdiff_t i = 0; i < n; i += 64)
		excess =
			_mm512_dpbusd_epi32(excess, bias, _mm512_maskz_loadu_epi8(first_lanes(n - i), a + i));
	excess = _mm512_sub_epi32(zero, excess);

	for (int first = 0; first < count; first += 4)
	{
		__m512i sums[4] = {excess, excess, excess, excess};
		const int8_t *rows[4];

		ANN_UNROLL
		for (int k = 0; k < 4; k++)
			rows[k] = b[first + k < count ? first + k : count - 1];
		for (ptrdiff_t i = 0; i < n; i += 64)
		{
			uint64_t lanes = first_lanes(n - i);
			__m512i values = _mm512_maskz_loadu_epi8(lanes, a + i);

			ANN_UNROLL
			for (int k = 0; k < 4; k++)
				sums[k] = _mm512_dpbusd_epi32(
					sums[k], _mm512_maskz_loadu_epi8(lanes, rows[k] + i) ^ bias, values);
		}
		_mm_mask_storeu_epi32(out + first, (__mmask8) first_lanes(count - first), add_lanes(sums));
	}
}

void
ann_simd_use_avx512_ranking(AnnKernels *kernels)
{
	kernels->row_distances = avx512_row_distances;
	kernels->rank_below = avx512_rank_below;
	kernels->split_at = avx512_split_at;
	kernels->int8_dots = avx512_int8_dots;
}
#endif /* ANN_HAVE_X86 */

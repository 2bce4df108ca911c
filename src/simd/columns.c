/*
 * columns.c
 *	  The kernel that tests a column of keys, in every set.
 *
 * One unsigned comparison tests both ends of a range.
 */
#include "simd/columns.h"
#include "simd/sets.h"

/* Compilers vectorise this for whichever target it is inlined into. */
static ANN_SPECIALIZED void
flag_range(const void *restrict column, int width, int n, AnnBitRange range,
		   uint8_t *restrict flags)
{
	const uint8_t *ones = column;
	const uint16_t *twos = column;
	const uint32_t *fours = column;
	const uint64_t *eights = column;

	if (width == 1)
		for (int i = 0; i < n; i++)
			flags[i] = (uint8_t) ((ones[i] & range.mask) - range.low) <= (uint8_t) range.span;
	else if (width == 2)
		for (int i = 0; i < n; i++)
			flags[i] = (uint16_t) ((twos[i] & range.mask) - range.low) <= (uint16_t) range.span;
	else if (width == 4)
		for (int i = 0; i < n; i++)
			flags[i] = (uint32_t) ((fours[i] & range.mask) - range.low) <= (uint32_t) range.span;
	else
		for (int i = 0; i < n; i++)
			flags[i] = (eights[i] & range.mask) - range.low <= range.span;
}

/* The product gathers the low bit of each byte in its top byte. */
static inline uint64_t
pack_eight(const uint8_t *flags)
{
	uint64_t eight;

	memcpy(&eight, flags, sizeof(eight));
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	eight = __builtin_bswap64(eight);
#endif
	return eight * UINT64_C(0x0102040810204080) >> 56;
}

static ANN_SPECIALIZED void
keep_range(const void *column, int width, int n, AnnBitRange range, uint64_t *bits)
{
	for (int first = 0; first < n; first += 64)
	{
		uint8_t flags[64] = {0};
		uint64_t word = 0;

		flag_range((const char *) column + (size_t) first * width, width,
				   n - first < 64 ? n - first : 64, range, flags);
		ANN_UNROLL
		for (int i = 0; i < 64; i += 8)
			word |= pack_eight(flags + i) << i;
		bits[first / 64] &= word;
	}
}

void
ann_keep_range(const void *column, int width, int n, AnnBitRange range, uint64_t *bits)
{
	keep_range(column, width, n, range, bits);
}

#ifdef ANN_HAVE_X86
#include "simd/avx512.h"

static __attribute__((target("avx2"))) void
avx2_keep_range(const void *column, int width, int n, AnnBitRange range, uint64_t *bits)
{
	keep_range(column, width, n, range, bits);
}

void
ann_simd_use_avx2_columns(AnnKernels *kernels)
{
	kernels->keep_range = avx2_keep_range;
}

/* Tests the lanes of one register. */
static ANN_SPECIALIZED AVX512 uint64_t
in_range(const void *values, int width, uint64_t lanes, AnnBitRange range)
{
	if (width == 1)
		return _mm512_mask_cmple_epu8_mask(lanes,
										   _mm512_sub_epi8(_mm512_maskz_loadu_epi8(lanes, values) &
															   _mm512_set1_epi8((char) range.mask),
														   _mm512_set1_epi8((char) range.low)),
										   _mm512_set1_epi8((char) range.span));
	if (width == 2)
		return _mm512_mask_cmple_epu16_mask(
			lanes,
			_mm512_sub_epi16(_mm512_maskz_loadu_epi16(lanes, values) &
								 _mm512_set1_epi16((short) range.mask),
							 _mm512_set1_epi16((short) range.low)),
			_mm512_set1_epi16((short) range.span));
	if (width == 4)
		return _mm512_mask_cmple_epu32_mask(
			lanes,
			_mm512_sub_epi32(_mm512_maskz_loadu_epi32(lanes, values) &
								 _mm512_set1_epi32((int) range.mask),
							 _mm512_set1_epi32((int) range.low)),
			_mm512_set1_epi32((int) range.span));
	return _mm512_mask_cmple_epu64_mask(
		lanes,
		_mm512_sub_epi64(_mm512_maskz_loadu_epi64(lanes, values) &
							 _mm512_set1_epi64((int64_t) range.mask),
						 _mm512_set1_epi64((int64_t) range.low)),
		_mm512_set1_epi64((int64_t) range.span));
}

/* A word of bits covers as many registers as a value has bytes. */
static ANN_SPECIALIZED AVX512 void
keep_in_registers(const char *column, int width, int n, AnnBitRange range, uint64_t *bits)
{
	for (int first = 0; first < n; first += 64)
	{
		uint64_t lanes = first_lanes(n - first);
		uint64_t word = 0;

		ANN_UNROLL
		for (int i = 0; i < 64; i += 64 / width)
			word |= in_range(column + (size_t) (first + i) * width, width, lanes >> i, range) << i;
		bits[first / 64] &= word;
	}
}

static AVX512 void
avx512_keep_range(const void *column, int width, int n, AnnBitRange range, uint64_t *bits)
{
	if (width == 1)
		keep_in_registers(column, 1, n, range, bits);
	else if (width == 2)
		keep_in_registers(column, 2, n, range, bits);
	else if (width == 4)
		keep_in_registers(column, 4, n, range, bits);
	else
		keep_in_registers(column, 8, n, range, bits);
}

void
ann_simd_use_avx512_columns(AnnKernels *kernels)
{
	kernels->keep_range = avx512_keep_range;
}
#endif /* ANN_HAVE_X86 */

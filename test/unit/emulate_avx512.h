/*
 * emulate_avx512.h
 *	  AVX-512 intrinsics in plain C, for CPUs that lack them.
 *
 * Included ahead of the kernels' own source.  Most come from SIMDe; those that
 * its version 0.7 lacks are made here, lane by lane.
 */
#ifndef ANN_EMULATE_AVX512_H
#define ANN_EMULATE_AVX512_H

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

#include "simd/sets.h"

#define ANN_AVX512_EMULATED 1
#define AVX512

#define __mmask16 simde__mmask16
#define __mmask32 simde__mmask32

/* A register of any width, seen as lanes. */
typedef union Lanes
{
	simde__m128i m128i;
	simde__m256i m256i;
	simde__m512i m512i;
	simde__m512 m512;
	int8_t int8s[64];
	uint16_t halves[32];
	int32_t int32s[16];
	int64_t int64s[8];
	float floats[16];
} Lanes;

static inline void
copy_lanes(void *to, const void *from, uint64_t mask, size_t lane_size)
{
	for (size_t at = 0; mask != 0; mask >>= 1, at += lane_size)
		if (mask & 1)
			memcpy((char *) to + at, (const char *) from + at, lane_size);
}

static inline Lanes
load_lanes(const void *from, uint64_t mask, size_t lane_size)
{
	Lanes lanes = {.int8s = {0}};

	copy_lanes(&lanes, from, mask, lane_size);
	return lanes;
}

#undef _mm_maskz_loadu_epi8
#undef _mm256_maskz_loadu_epi8
#undef _mm256_maskz_loadu_epi16
#undef _mm512_maskz_loadu_epi8
#undef _mm512_maskz_loadu_epi16
#undef _mm512_maskz_loadu_ps
#undef _mm_mask_storeu_epi8
#undef _mm256_mask_storeu_epi16
#undef _mm512_mask_storeu_ps
#define _mm_maskz_loadu_epi8(mask, from) load_lanes(from, (uint16_t) (mask), 1).m128i
#define _mm256_maskz_loadu_epi8(mask, from) load_lanes(from, (uint32_t) (mask), 1).m256i
#define _mm256_maskz_loadu_epi16(mask, from) load_lanes(from, (uint16_t) (mask), 2).m256i
#define _mm512_maskz_loadu_epi8(mask, from) load_lanes(from, mask, 1).m512i
#define _mm512_maskz_loadu_epi16(mask, from) load_lanes(from, (uint32_t) (mask), 2).m512i
#define _mm512_maskz_loadu_ps(mask, from) load_lanes(from, (uint16_t) (mask), 4).m512
#define _mm_mask_storeu_epi8(to, mask, v)                                                          \
	copy_lanes(to, &(Lanes){.m128i = (v)}, (uint16_t) (mask), 1)
#define _mm256_mask_storeu_epi16(to, mask, v)                                                      \
	copy_lanes(to, &(Lanes){.m256i = (v)}, (uint16_t) (mask), 2)
#define _mm512_mask_storeu_ps(to, mask, v)                                                         \
	copy_lanes(to, &(Lanes){.m512 = (v)}, (uint16_t) (mask), 4)

#ifndef _mm512_cvtph_ps
static inline simde__m512
_mm512_cvtph_ps(simde__m256i v)
{
	Lanes in = {.m256i = v}, out;

	ann_portable_kernels.half_to_float(in.halves, out.floats, 16);
	return out.m512;
}
#endif

#undef _mm512_cvtps_ph
static inline simde__m256i
_mm512_cvtps_ph(simde__m512 v, int rounding)
{
	Lanes in = {.m512 = v}, out = {.int8s = {0}};

	if (rounding == SIMDE_MM_FROUND_TO_NEAREST_INT)
		ann_portable_kernels.float_to_half(in.floats, out.halves, 16);
	return out.m256i;
}

#ifndef _mm512_cvtepi8_epi32
static inline simde__m512i
_mm512_cvtepi8_epi32(simde__m128i v)
{
	Lanes in = {.m128i = v}, out;

	for (int i = 0; i < 16; i++)
		out.int32s[i] = (int32_t) in.int8s[i];
	return out.m512i;
}
#endif

#ifndef _mm512_srai_epi32
static inline simde__m512i
_mm512_srai_epi32(simde__m512i v, int bits)
{
	Lanes lanes = {.m512i = v};

	for (int i = 0; i < 16; i++)
		lanes.int32s[i] >>= bits;
	return lanes.m512i;
}
#endif

#ifndef _mm512_cvtepi32_ps
static inline simde__m512
_mm512_cvtepi32_ps(simde__m512i v)
{
	Lanes in = {.m512i = v}, out;

	for (int i = 0; i < 16; i++)
		out.floats[i] = (float) in.int32s[i];
	return out.m512;
}
#endif

#ifndef _mm512_cvtps_epi32
static inline simde__m512i
_mm512_cvtps_epi32(simde__m512 v)
{
	Lanes in = {.m512 = v}, out;

	for (int i = 0; i < 16; i++)
		out.int32s[i] = fabsf(in.floats[i]) < 0x1p31F ? (int32_t) rintf(in.floats[i]) : INT32_MIN;
	return out.m512i;
}
#endif

/* The compilers' reductions fold a register in half until one lane is left. */
#undef _mm512_reduce_add_ps
static inline float
_mm512_reduce_add_ps(simde__m512 v)
{
	Lanes lanes = {.m512 = v};

	for (int width = 8; width > 0; width /= 2)
		for (int i = 0; i < width; i++)
			lanes.floats[i] += lanes.floats[i + width];
	return lanes.floats[0];
}

#undef _mm512_reduce_max_ps
static inline float
_mm512_reduce_max_ps(simde__m512 v)
{
	Lanes lanes = {.m512 = v};

	for (int i = 1; i < 16; i++)
		lanes.floats[0] = fmaxf(lanes.floats[0], lanes.floats[i]);
	return lanes.floats[0];
}

#undef _mm512_reduce_add_epi32
static inline int32_t
_mm512_reduce_add_epi32(simde__m512i v)
{
	Lanes lanes = {.m512i = v};

	for (int i = 1; i < 16; i++)
		lanes.int32s[0] += lanes.int32s[i];
	return lanes.int32s[0];
}

#undef _mm512_reduce_min_epi32
static inline int32_t
_mm512_reduce_min_epi32(simde__m512i v)
{
	Lanes lanes = {.m512i = v};

	for (int i = 1; i < 16; i++)
		lanes.int32s[0] = lanes.int32s[i] < lanes.int32s[0] ? lanes.int32s[i] : lanes.int32s[0];
	return lanes.int32s[0];
}

#undef _mm512_reduce_add_epi64
static inline int64_t
_mm512_reduce_add_epi64(simde__m512i v)
{
	Lanes lanes = {.m512i = v};

	for (int i = 1; i < 8; i++)
		lanes.int64s[0] += lanes.int64s[i];
	return lanes.int64s[0];
}

#endif /* ANN_EMULATE_AVX512_H */

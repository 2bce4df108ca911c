/*
 * neon_floats.c
 *	  NEON kernels that compute in floats: distances, conversions, rotation.
 */
#include "simd/sets.h"

#ifdef ANN_HAVE_NEON
#include <arm_neon.h>

/* Elements i to i + 3. */
static ANN_SPECIALIZED float32x4_t
load(AnnOperand operand, ptrdiff_t i)
{
	int8x8_t bytes;

	if (operand.element == ANN_ELEMENT_FLOAT)
		return vld1q_f32((const float *) operand.values + i);
	if (operand.element == ANN_ELEMENT_HALF)
		return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16((const uint16_t *) operand.values + i)));
	bytes = vreinterpret_s8_s32(vdup_n_s32(ann_four_bytes((const int8_t *) operand.values + i)));
	return vmulq_n_f32(vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes)))), operand.scale);
}

/* The last n % 4 of at least four elements, and zeros. */
static ANN_SPECIALIZED float32x4_t
load_tail(AnnOperand operand, int n)
{
	uint32x4_t wanted = vcgtq_s32(vdupq_n_s32(n % 4), (int32x4_t){3, 2, 1, 0});

	return vbslq_f32(wanted, load(operand, n - 4), vdupq_n_f32(0));
}

static inline float
sum_lanes(const float32x4_t *sums)
{
	return vaddvq_f32(vaddq_f32(vaddq_f32(sums[0], sums[1]), vaddq_f32(sums[2], sums[3])));
}

static ANN_SPECIALIZED float32x4_t
add_term(AnnTerm term, float32x4_t sums, float32x4_t a, float32x4_t b)
{
	float32x4_t difference = vabdq_f32(a, b);

	if (term == ANN_TERM_PRODUCT)
		return vfmaq_f32(sums, a, b);
	if (term == ANN_TERM_SQUARED_DIFFERENCE)
		return vfmaq_f32(sums, difference, difference);
	return vaddq_f32(sums, difference);
}

/* n is at least 4, as it is for sum_cosine(). */
static ANN_SPECIALIZED float
sum_terms(AnnTerm term, AnnOperand a, AnnOperand b, int n)
{
	float32x4_t sums[4] = {0};
	ptrdiff_t i = 0;

	for (; i + 16 <= n; i += 16)
	{
		ANN_UNROLL
		for (int k = 0; k < 4; k++)
			sums[k] = add_term(term, sums[k], load(a, i + 4 * k), load(b, i + 4 * k));
	}
	for (; i + 4 <= n; i += 4)
		sums[0] = add_term(term, sums[0], load(a, i), load(b, i));
	if (i < n)
		sums[1] = add_term(term, sums[1], load_tail(a, n), load_tail(b, n));
	return sum_lanes(sums);
}

typedef struct CosineLanes
{
	float32x4_t dot[4];
	float32x4_t square_a[4];
	float32x4_t square_b[4];
} CosineLanes;

static ANN_SPECIALIZED void
add_cosine_terms(CosineLanes *sums, int k, float32x4_t a, float32x4_t b)
{
	sums->dot[k] = vfmaq_f32(sums->dot[k], a, b);
	sums->square_a[k] = vfmaq_f32(sums->square_a[k], a, a);
	sums->square_b[k] = vfmaq_f32(sums->square_b[k], b, b);
}

static ANN_SPECIALIZED AnnCosineSums
sum_cosine(AnnOperand a, AnnOperand b, int n)
{
	CosineLanes sums = {0};
	ptrdiff_t i = 0;

	for (; i + 16 <= n; i += 16)
	{
		ANN_UNROLL
		for (int k = 0; k < 4; k++)
			add_cosine_terms(&sums, k, load(a, i + 4 * k), load(b, i + 4 * k));
	}
	for (; i + 4 <= n; i += 4)
		add_cosine_terms(&sums, 0, load(a, i), load(b, i));
	if (i < n)
		add_cosine_terms(&sums, 1, load_tail(a, n), load_tail(b, n));
	return (AnnCosineSums){sum_lanes(sums.dot), sum_lanes(sums.square_a), sum_lanes(sums.square_b)};
}

static float
l2_squared(const float *a, const float *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.l2_squared(a, b, n);
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static float
dot(const float *a, const float *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.dot(a, b, n);
	return sum_terms(ANN_TERM_PRODUCT, ann_floats(a), ann_floats(b), n);
}

static float
l1(const float *a, const float *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.l1(a, b, n);
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static AnnCosineSums
cosine(const float *a, const float *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.cosine(a, b, n);
	return sum_cosine(ann_floats(a), ann_floats(b), n);
}

static float
half_l2_squared(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.half_l2_squared(a, b, n);
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static float
half_dot(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.half_dot(a, b, n);
	return sum_terms(ANN_TERM_PRODUCT, ann_halves(a), ann_halves(b), n);
}

static float
half_l1(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.half_l1(a, b, n);
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static AnnCosineSums
half_cosine(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 4)
		return ann_portable_kernels.half_cosine(a, b, n);
	return sum_cosine(ann_halves(a), ann_halves(b), n);
}

static float
query_l1(const float *query, const int8_t *code, float scale, int n)
{
	if (n < 4)
		return ann_portable_kernels.query_l1(query, code, scale, n);
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(query), ann_scaled_int8s(code, scale),
					 n);
}

static void
half_to_float(const uint16_t *halves, float *floats, int n)
{
	int i = 0;

	for (; i + 4 <= n; i += 4)
		vst1q_f32(floats + i, load(ann_halves(halves), i));
	ann_portable_kernels.half_to_float(halves + i, floats + i, n - i);
}

static void
float_to_half(const float *floats, uint16_t *halves, int n)
{
	int i = 0;

	for (; i + 4 <= n; i += 4)
		vst1_u16(halves + i, vreinterpret_u16_f16(vcvt_f16_f32(vld1q_f32(floats + i))));
	ann_portable_kernels.float_to_half(floats + i, halves + i, n - i);
}

static void
int8_to_float(const int8_t *code, float scale, float *out, int n)
{
	int i = 0;

	for (; i + 4 <= n; i += 4)
		vst1q_f32(out + i, load(ann_scaled_int8s(code, scale), i));
	ann_portable_kernels.int8_to_float(code + i, scale, out + i, n - i);
}

static inline float32x4_t
load_centred(const float *values, const float *mean, int i)
{
	float32x4_t loaded = vld1q_f32(values + i);

	return mean ? vsubq_f32(loaded, vld1q_f32(mean + i)) : loaded;
}

/* Where a block of 8 starts: the last overlaps the one before, if it must. */
static inline int
block_start(int i, int n)
{
	return i + 8 <= n ? i : n - 8;
}

/* The maximum instructions would let a signalling NaN through. */
static inline float32x4_t
larger(float32x4_t largest, float32x4_t values)
{
	return vbslq_f32(vcagtq_f32(values, largest), values, largest);
}

static float
max_abs(const float *values, const float *mean, int n)
{
	float32x4_t low = vdupq_n_f32(0), high = low;

	if (n < 8)
		return ann_portable_kernels.max_abs(values, mean, n);
	for (int i = 0; i < n; i += 8)
	{
		low = larger(low, load_centred(values, mean, block_start(i, n)));
		high = larger(high, load_centred(values, mean, block_start(i, n) + 4));
	}
	return vmaxvq_f32(vabsq_f32(larger(low, high)));
}

static inline int16x4_t
round_within(float32x4_t values, float scale, float limit)
{
	values = vmaxnmq_f32(vmulq_n_f32(values, scale), vdupq_n_f32(-limit));
	return vmovn_s32(vcvtnq_s32_f32(vminq_f32(values, vdupq_n_f32(limit))));
}

/* Eight values as int16s. */
static inline int16x8_t
round_block(const float *values, const float *mean, int i, float scale, float limit)
{
	return vcombine_s16(round_within(load_centred(values, mean, i), scale, limit),
						round_within(load_centred(values, mean, i + 4), scale, limit));
}

static void
round_to_int8(const float *values, const float *mean, float scale, int limit, int8_t *out, int n)
{
	if (n < 8)
	{
		ann_portable_kernels.round_to_int8(values, mean, scale, limit, out, n);
		return;
	}
	for (int i = 0; i < n; i += 8)
		vst1_s8(out + block_start(i, n),
				vmovn_s16(round_block(values, mean, block_start(i, n), scale, (float) limit)));
}

static void
round_to_int16(const float *values, float scale, int16_t *out, int n)
{
	int i = 0;

	for (; i + 8 <= n; i += 8)
		vst1q_s16(out + i, round_block(values, NULL, i, scale, INT16_MAX));
	ann_portable_kernels.round_to_int16(values + i, scale, out + i, n - i);
}

static void
flip_signs(float *values, int n, uint64_t seed)
{
	const int32x4_t to_sign_bit = {31, 30, 29, 28};

	if (n % 64 != 0)
	{
		ann_portable_kernels.flip_signs(values, n, seed);
		return;
	}
	for (int word = 0; word < n / 64; word++)
	{
		uint64_t bits = ann_sign_bits(seed, word);

		for (int k = 0; k < 64; k += 4, values += 4)
		{
			uint32x4_t signs =
				vandq_u32(vshlq_u32(vdupq_n_u32((uint32_t) (bits >> k)), to_sign_bit),
						  vdupq_n_u32(0x80000000));

			vst1q_f32(values, vreinterpretq_f32_u32(
								  veorq_u32(vreinterpretq_u32_f32(vld1q_f32(values)), signs)));
		}
	}
}

/* A product with +-1 is exact, so each stage rounds as the portable one does. */
static inline float32x4_t
hadamard_lanes(float32x4_t v)
{
	v = vfmaq_f32(vrev64q_f32(v), v, (float32x4_t){1, -1, 1, -1});
	return vfmaq_f32(vextq_f32(v, v, 2), v, (float32x4_t){1, 1, -1, -1});
}

#define HADAMARD_TARGET
#define HADAMARD_REGISTER float32x4_t
#include "simd/hadamard.h"

void
ann_simd_use_neon_floats(AnnKernels *kernels)
{
	kernels->l2_squared = l2_squared;
	kernels->dot = dot;
	kernels->l1 = l1;
	kernels->cosine = cosine;
	kernels->half_l2_squared = half_l2_squared;
	kernels->half_dot = half_dot;
	kernels->half_l1 = half_l1;
	kernels->half_cosine = half_cosine;
	kernels->query_l1 = query_l1;
	kernels->half_to_float = half_to_float;
	kernels->float_to_half = float_to_half;
	kernels->int8_to_float = int8_to_float;
	kernels->max_abs = max_abs;
	kernels->round_to_int8 = round_to_int8;
	kernels->round_to_int16 = round_to_int16;
	kernels->flip_signs = flip_signs;
	kernels->hadamard = hadamard;
}
#endif /* ANN_HAVE_NEON */

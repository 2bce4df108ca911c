/*
 * unit.h
 *	  The harness of the unit tests.
 *
 * A test is a function that makes checks.  It runs once for each kernel set,
 * with ann_kernels filled in and the random numbers starting afresh.
 */
#ifndef ANN_UNIT_H
#define ANN_UNIT_H

#include "quant/codec.h"
#include "simd/simd.h"

#define lengthof(array) ((int) (sizeof(array) / sizeof((array)[0])))

/* The relative error of one float32 operation. */
#define ROUNDING 0x1p-24

typedef struct UnitTest
{
	const char *name;
	void (*run)(void);
} UnitTest;

/* Each list ends with a NULL name. */
extern const UnitTest float_tests[];
extern const UnitTest integer_tests[];
extern const UnitTest rotation_tests[];
extern const UnitTest ranking_tests[];
extern const UnitTest column_tests[];
extern const UnitTest codec_tests[];
extern const UnitTest steering_tests[];
extern const UnitTest sparse_tests[];

/* The arguments after the condition describe the case, as for printf. */
#define CHECK(condition, ...)                                                                      \
	((condition) ? (void) 0 : check_failed(__FILE__, __LINE__, #condition, __VA_ARGS__))

extern void check_failed(const char *file, int line, const char *condition, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

extern void random_restart(void);
extern uint64_t random_bits(void);
extern int random_between(int low, int high);
extern float random_normal(void);
extern void fill_random_bytes(void *bytes, size_t size);
extern void fill_normal(float *values, int n);

/*
 * Where an array lies between two pages that cannot be touched.  Placement 0
 * starts right after the first and 1 ends right before the second, so that a
 * stray access kills the test; the others start at odd offsets.
 */
#define PLACEMENTS 5
#define GUARDED_SLOTS 4

/* An array of random bytes, valid until the slot is used again. */
extern void *guarded(int slot, int placement, size_t count, size_t element_size);

/* Calls "check" for every placement of every length up to 273, and of some long ones. */
extern void for_every_layout(void (*check)(int n, int placement));

static inline float
link_between(const AnnCodec *codec, const AnnCodeHeader *a, const AnnCodeHeader *b)
{
	float distance;

	ann_codec_link_distances(codec, a, &b, 1, &distance);
	return distance;
}

/* Makes any kind of code, in epoch 0.  A pq code is derived from the point's own floats. */
extern void encode_any(const AnnCodec *codec, const float *point, const float *centre, void *code,
					   float *scratch);

#endif /* ANN_UNIT_H */

/*
 * hadamard.h
 *	  The fast Hadamard transform, for registers of any width.
 *
 * The file that includes this defines HADAMARD_REGISTER, a vector of floats,
 * HADAMARD_TARGET, the attribute that lets a function use it, and
 * hadamard_lanes(), which does the stages that pair lanes of one register.  It
 * gets hadamard(), which does three more stages in each pass over memory.
 */
#include <string.h>

#define HADAMARD_LANES ((ptrdiff_t) (sizeof(HADAMARD_REGISTER) / sizeof(float)))

/* Does the stages that pair "count" registers lying "gap" floats apart. */
static ANN_SPECIALIZED HADAMARD_TARGET void
hadamard_block(float *values, ptrdiff_t gap, int count, float scale)
{
	HADAMARD_REGISTER v[8];

	ANN_UNROLL
	for (int k = 0; k < count; k++)
	{
		HADAMARD_REGISTER loaded;

		memcpy(&loaded, values + k * gap, sizeof(loaded));
		v[k] = gap == HADAMARD_LANES ? hadamard_lanes(loaded) : loaded;
	}
	ANN_UNROLL
	for (int stage = 0; stage < 3; stage++)
	{
		int apart = 1 << stage;

		ANN_UNROLL
		for (int k = 0; k < count; k++)
			if (k & apart)
			{
				HADAMARD_REGISTER low = v[k - apart];

				v[k - apart] = low + v[k];
				v[k] = low - v[k];
			}
	}
	ANN_UNROLL
	for (int k = 0; k < count; k++)
	{
		HADAMARD_REGISTER scaled = v[k] * scale;

		memcpy(values + k * gap, &scaled, sizeof(scaled));
	}
}

static ANN_SPECIALIZED HADAMARD_TARGET void
hadamard_pass(float *values, ptrdiff_t n, ptrdiff_t gap, int count, float scale)
{
	float factor = gap * count == n ? scale : 1;

	for (ptrdiff_t first = 0; first < n; first += gap * count)
		for (ptrdiff_t i = first; i < first + gap; i += HADAMARD_LANES)
			hadamard_block(values + i, gap, count, factor);
}

static HADAMARD_TARGET void
hadamard(float *values, int n, float scale)
{
	ptrdiff_t gap = HADAMARD_LANES;

	if (n <= HADAMARD_LANES)
	{
		ann_portable_kernels.hadamard(values, n, scale);
		return;
	}

	/* The first pass is apart from the loop so that its gap is a constant. */
	if (gap * 8 <= n)
	{
		hadamard_pass(values, n, HADAMARD_LANES, 8, scale);
		for (gap *= 8; gap * 8 <= n; gap *= 8)
			hadamard_pass(values, n, gap, 8, scale);
	}
	if (gap * 4 == n)
		hadamard_pass(values, n, gap, 4, scale);
	else if (gap * 2 == n)
		hadamard_pass(values, n, gap, 2, scale);
}

/*
 * test_columns.c
 *	  The kernel that tests a column of keys.
 */
#include <string.h>

#include "unit.h"

static uint64_t
value_at(const void *column, int width, int i)
{
	return width == 1   ? ((const uint8_t *) column)[i]
		   : width == 2 ? ((const uint16_t *) column)[i]
		   : width == 4 ? ((const uint32_t *) column)[i]
						: ((const uint64_t *) column)[i];
}

static void
check_width(int n, int placement, int width)
{
	size_t words = (n + 63) / 64;
	uint64_t all = UINT64_MAX >> (64 - 8 * width);
	const void *column = guarded(0, placement, n, width);
	uint64_t *bits = guarded(1, placement, words, sizeof(uint64_t));
	const uint64_t *before = memcpy(guarded(2, 0, words, 8), bits, words * 8);
	AnnBitRange range = {.mask = placement % 2 ? UINT64_MAX : random_bits()};

	/* Both ends of the range are met exactly. */
	if (n > 0)
	{
		range.low = value_at(column, width, 0) & range.mask;
		range.span = ((value_at(column, width, n / 2) & range.mask) - range.low) & all;
	}
	ann_kernels.keep_range(column, width, n, range, bits);
	for (int i = 0; i < (int) words * 64; i++)
	{
		bool within =
			i < n && (((value_at(column, width, i) & range.mask) - range.low) & all) <= range.span;

		CHECK((bits[i / 64] >> i % 64 & 1) == (within & (before[i / 64] >> i % 64 & 1)),
			  "value %d of %d, width %d", i, n, width);
	}
}

static void
check_ranges(int n, int placement)
{
	for (int width = 1; width <= 8 && n < 1000; width *= 2)
		check_width(n, placement, width);
}

static void
test_ranges(void)
{
	for_every_layout(check_ranges);
}

const UnitTest column_tests[] = {{"a range keeps the values within it", test_ranges}, {NULL, NULL}};

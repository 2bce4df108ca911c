/*
 * decimal.c
 *	  A faster strtof().
 *
 * An ordinary decimal is an integer of at most 19 digits times a power of ten.
 * Computing that in double precision rounds three times (the integer, the
 * power and their product), which leaves it within about three units in the
 * last place of the truth.  A float has 29 bits fewer, so both round to the
 * same float unless they lie that close to the midpoint of two floats.  Those
 * cases, about one in thirty million, go to strtof(), along with subnormals,
 * overflow, longer numbers, hexadecimal, and the names of infinity and NaN.
 */
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "types/decimal.h"

#define MAX_DIGITS 19 /* as many as always fit in 64 bits */
#define MIN_POWER (-57)
#define MAX_POWER 38

#define DROPPED_BITS (DBL_MANT_DIG - FLT_MANT_DIG)
#define MIDPOINT (UINT64_C(1) << (DROPPED_BITS - 1))
#define MIDPOINT_MARGIN 8

static const double powers_of_ten[MAX_POWER - MIN_POWER + 1] = {
	1e-57, 1e-56, 1e-55, 1e-54, 1e-53, 1e-52, 1e-51, 1e-50, 1e-49, 1e-48, 1e-47, 1e-46,
	1e-45, 1e-44, 1e-43, 1e-42, 1e-41, 1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35, 1e-34,
	1e-33, 1e-32, 1e-31, 1e-30, 1e-29, 1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22,
	1e-21, 1e-20, 1e-19, 1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10,
	1e-9,  1e-8,  1e-7,  1e-6,  1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,
	1e3,   1e4,   1e5,   1e6,   1e7,   1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,
	1e15,  1e16,  1e17,  1e18,  1e19,  1e20,  1e21,  1e22,  1e23,  1e24,  1e25,  1e26,
	1e27,  1e28,  1e29,  1e30,  1e31,  1e32,  1e33,  1e34,  1e35,  1e36,  1e37,  1e38};

static const char *
parse_with_strtof(const char *text, float *value, bool *out_of_range)
{
	static locale_t c_locale;
	locale_t previous;
	char *stop;

	/* The server keeps LC_NUMERIC at "C", but a library that it loads may not. */
	if (c_locale == (locale_t) 0)
		c_locale = newlocale(LC_ALL_MASK, "C", (locale_t) 0);
	previous = uselocale(c_locale);
	errno = 0;
	*value = strtof(text, &stop);
	*out_of_range = errno == ERANGE && (*value == 0 || isinf(*value));
	uselocale(previous);
	return stop;
}

/* The next eight characters, the first in the lowest byte. */
static inline uint64_t
load_eight(const char *p)
{
	uint64_t word;

	memcpy(&word, p, sizeof(word));
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	word = __builtin_bswap64(word);
#endif
	return word;
}

/* The number spelled by eight digit values, one to a byte: join pairs, then fours, then all. */
static inline uint64_t
join_eight_digits(uint64_t digits)
{
	digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
	digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
	return (digits * 10000 + (digits >> 32)) & UINT64_C(0xFFFFFFFF);
}

/* Append a run of digits to *number, which wraps if there are too many. */
static inline const char *
append_digits(const char *p, uint64_t *number)
{
	for (; ann_is_digit(*p); p++)
		*number = *number * 10 + (uint64_t) (*p - '0');
	return p;
}

/*
 * The same, eight at a time.  The lengths of fractions vary at random, so the
 * last few digits are also taken in one step, with no branch to mispredict.
 */
static inline const char *
append_many_digits(const char *p, const char *end, uint64_t *number)
{
	static const uint32_t scale[8] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};

	for (; end - p >= 8; p += 8)
	{
		uint64_t digits = load_eight(p) ^ UINT64_C(0x3030303030303030);

		/* The top bit of each byte above 9.  A carry spoils only later bytes. */
		uint64_t others =
			(digits | (digits + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080);

		if (others != 0)
		{
			int count = __builtin_ctzll(others) / 8;

			/* Two shifts, because one of 64 bits is undefined. */
			*number = *number * scale[count] + join_eight_digits(digits << (56 - 8 * count) << 8);
			return p + count;
		}
		*number = *number * 100000000 + join_eight_digits(digits);
	}
	return append_digits(p, number);
}

/* How many digits are left from "p" to "end" without the leading zeros. */
static ptrdiff_t
count_significant_digits(const char *p, const char *end)
{
	ptrdiff_t count = 0;

	for (; p < end; p++)
		count += *p != '.' && (count > 0 || *p != '0');
	return count;
}

/* Round number * 10^power to a float, if that can be done with certainty. */
static inline bool
scale_to_float(uint64_t number, ptrdiff_t power, float *value)
{
	double product;
	uint64_t bits;

	if (power < MIN_POWER || power > MAX_POWER)
		return false;
	product = (double) number * powers_of_ten[power - MIN_POWER];
	if (product > FLT_MAX || (product < FLT_MIN && number != 0))
		return false;

	memcpy(&bits, &product, sizeof(bits));
	if (bits % (2 * MIDPOINT) - (MIDPOINT - MIDPOINT_MARGIN) <= 2 * (uint64_t) MIDPOINT_MARGIN)
		return false;
	*value = (float) product;
	return true;
}

const char *
ann_parse_float(const char *text, const char *end, float *value, bool *out_of_range)
{
	/* Signs are as good as random, so they are applied without a branch. */
	static const float signs[2] = {1.0f, -1.0f};
	bool negative = *text == '-';
	const char *first = text + (negative | (*text == '+'));
	uint64_t number = 0;
	const char *p = append_digits(first, &number);
	ptrdiff_t digits = p - first;
	ptrdiff_t power = 0;

	if (*p == '.')
	{
		const char *fraction = p + 1;

		p = append_many_digits(fraction, end, &number);
		digits += p - fraction;
		power = fraction - p;
	}
	if (digits == 0 || *p == 'x' || *p == 'X' ||
		(digits > MAX_DIGITS && count_significant_digits(first, p) > MAX_DIGITS))
		return parse_with_strtof(text, value, out_of_range);

	if (*p == 'e' || *p == 'E')
	{
		bool downward = p[1] == '-';
		const char *exponent_start = p + 1 + (downward | (p[1] == '+'));
		uint64_t exponent = 0;

		p = append_digits(exponent_start, &exponent);
		if (p == exponent_start || p - exponent_start > 4)
			return parse_with_strtof(text, value, out_of_range);
		power += downward ? -(ptrdiff_t) exponent : (ptrdiff_t) exponent;
	}

	if (!scale_to_float(number, power, value))
		return parse_with_strtof(text, value, out_of_range);
	*value *= signs[negative];
	*out_of_range = false;
	return p;
}

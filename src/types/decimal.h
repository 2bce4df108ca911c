/*
 * decimal.h
 *	  A faster strtof().  Plain C with no server headers.
 */
#ifndef ANN_DECIMAL_H
#define ANN_DECIMAL_H

#include <stdbool.h>

/*
 * Read the number at "text" exactly as strtof() does in the C locale, and
 * return where it ends: "text" itself if there is none.  "end" points at the
 * string's terminator.  *out_of_range tells that a finite, non-zero number was
 * rounded to infinity or to zero.
 */
extern const char *ann_parse_float(const char *text, const char *end, float *value,
								   bool *out_of_range);

static inline bool
ann_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

#endif /* ANN_DECIMAL_H */

/*
 * parse_text.c
 *	  The text forms of dense and sparse vectors.
 *
 * A dense vector is a list of numbers in brackets or braces, separated either
 * all by commas (JSON, arrays) or all by white space (numpy).  A mixture is
 * refused, since "[1,5 2,5]" is more likely two numbers than four.
 *
 * A sparse vector is "{index:value,...}/dimensions".
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "types/decimal.h"
#include "types/parse.h"

#define UTF8_ELLIPSIS "\xE2\x80\xA6"

typedef struct Scanner
{
	AnnInput *input;
	const char *text;
	const char *end;
	const char *p;
} Scanner;

/* Returns whether there was any.  isspace() would depend on the locale. */
static inline bool
skip_space(Scanner *s)
{
	const char *start = s->p;

	while (*s->p == ' ' || (*s->p >= '\t' && *s->p <= '\r'))
		s->p++;
	return s->p != start;
}

/* If "c" is next, step over it and any space after it. */
static inline bool
accept_char(Scanner *s, char c)
{
	if (*s->p != c)
		return false;
	s->p++;
	skip_space(s);
	return true;
}

static bool
fail_at(const Scanner *s, const char *where, AnnProblem problem)
{
	s->input->text = s->text;
	s->input->where = where;
	return ann_input_fail(s->input, problem);
}

/* Fail inside a list, naming a likelier cause than "expected" if there is one. */
static bool
fail_in_list(const Scanner *s, AnnProblem expected)
{
	const char *p = s->p;

	if (*p == '\0')
		return fail_at(s, p, ANN_PROBLEM_CUT_OFF);
	/* Two dots, since a number may have taken the first of the three. */
	if (strncmp(p, "..", 2) == 0 || strncmp(p, UTF8_ELLIPSIS, strlen(UTF8_ELLIPSIS)) == 0)
		return fail_at(s, p, ANN_PROBLEM_ABBREVIATED);
	if (*p == '[' || *p == '{')
		return fail_at(s, p, ANN_PROBLEM_NESTED);
	if (*p == '"' || *p == '\'')
		return fail_at(s, p, ANN_PROBLEM_QUOTED);
	if (*p == ';')
		return fail_at(s, p, ANN_PROBLEM_SEMICOLON);
	if (strncasecmp(p, "null", 4) == 0 || strncmp(p, "None", 4) == 0)
		return fail_at(s, p, ANN_PROBLEM_NULL);
	if (expected == ANN_PROBLEM_EXPECTED_SEPARATOR && (*p == ']' || *p == '}'))
		return fail_at(s, p, ANN_PROBLEM_WRONG_BRACKET);
	return fail_at(s, p, expected);
}

static inline bool
scan_element(Scanner *s, float *value, bool allow_underflow)
{
	bool out_of_range;
	const char *stop = ann_parse_float(s->p, s->end, value, &out_of_range);

	if (stop == s->p)
		return fail_in_list(s, ANN_PROBLEM_EXPECTED_NUMBER);
	if (out_of_range && (*value != 0 || !allow_underflow))
		return fail_at(s, s->p, ANN_PROBLEM_OUT_OF_RANGE);
	if (!(fabsf(*value) < s->input->type->overflow) &&
		!ann_input_check_elements(s->input, value, 1))
		return fail_at(s, s->p, s->input->problem);
	s->p = stop;
	return true;
}

/* Whether what follows a space is another element, rather than a mistake. */
static inline bool
starts_element(const char *p)
{
	return ann_is_digit(*p) || (*p == '.' && p[1] != '.') || *p == '-' || *p == '+' ||
		   strncasecmp(p, "nan", 3) == 0 || strncasecmp(p, "inf", 3) == 0;
}

/* Read a list of one or more elements, and its closing bracket. */
static inline bool
scan_dense_elements(Scanner *s, char closer, float *x)
{
	bool first_was_comma = false;

	for (int n = 1;; n++)
	{
		const char *separator;
		bool spaced;
		bool comma;

		if (n > ANN_MAX_DIMS)
			return ann_input_fail(s->input, ANN_PROBLEM_TOO_MANY_DIMS);
		if (!scan_element(s, &x[n - 1], true))
			return false;

		separator = s->p;
		spaced = skip_space(s);
		comma = accept_char(s, ',');
		if (!comma && accept_char(s, closer))
		{
			s->input->dim = n;
			return true;
		}
		if (!comma && !(spaced && starts_element(s->p)))
			return fail_in_list(s, ANN_PROBLEM_EXPECTED_SEPARATOR);

		if (n == 1)
			first_was_comma = comma;
		else if (comma != first_was_comma)
			return fail_at(s, separator, ANN_PROBLEM_MIXED_SEPARATORS);
	}
}

bool
ann_parse_dense(AnnInput *input, const char *text, float *x)
{
	Scanner s = {input, text, text + strlen(text), text};
	char closer;

	skip_space(&s);
	if (accept_char(&s, '['))
		closer = ']';
	else if (accept_char(&s, '{'))
		closer = '}';
	else
		return fail_at(&s, s.p, ANN_PROBLEM_EXPECTED_BRACKET);

	if (*s.p == closer)
		return ann_input_fail(input, ANN_PROBLEM_NO_DIMS);
	if (!scan_dense_elements(&s, closer, x))
		return false;
	if (s.p != s.end)
		return fail_at(&s, s.p, ANN_PROBLEM_TRAILING_TEXT);
	return ann_input_check_dims(input);
}

/* Read a decimal integer and any space after it.  Huge ones saturate. */
static inline bool
accept_integer(Scanner *s, int32_t *value)
{
	bool negative = *s->p == '-';
	const char *p = s->p + (negative || *s->p == '+');
	int64_t magnitude = 0;

	if (!ann_is_digit(*p))
		return false;
	for (; ann_is_digit(*p); p++)
	{
		magnitude = magnitude * 10 + (*p - '0');
		if (magnitude > INT32_MAX)
			magnitude = INT32_MAX;
	}
	*value = (int32_t) (negative ? -magnitude : magnitude);
	s->p = p;
	skip_space(s);
	return true;
}

/* Read a list of one or more entries, dropping zeros, and its closing brace. */
static inline bool
scan_sparse_entries(Scanner *s, AnnSparseEntry *entries)
{
	int seen = 0;

	do
	{
		int32_t index;
		float value;

		if (++seen > ANN_SPARSE_MAX_ENTRIES)
			return ann_input_fail(s->input, ANN_PROBLEM_TOO_MANY_ENTRIES);
		if (!accept_integer(s, &index))
			return fail_in_list(s, ANN_PROBLEM_EXPECTED_INDEX);
		if (!accept_char(s, ':'))
			return fail_in_list(s, ANN_PROBLEM_EXPECTED_COLON);
		if (!scan_element(s, &value, false))
			return false;
		if (value != 0)
			entries[s->input->nnz++] = (AnnSparseEntry){index - 1, value};
		skip_space(s);
	} while (accept_char(s, ','));

	return accept_char(s, '}') || fail_in_list(s, ANN_PROBLEM_EXPECTED_SEPARATOR);
}

static int
compare_entries(const void *a, const void *b)
{
	int32_t index_a = ((const AnnSparseEntry *) a)->index;
	int32_t index_b = ((const AnnSparseEntry *) b)->index;

	return (index_a > index_b) - (index_a < index_b);
}

static bool
sort_and_check_entries(AnnInput *input, AnnSparseEntry *entries)
{
	for (int i = 1; i < input->nnz; i++)
	{
		if (entries[i].index < entries[i - 1].index)
		{
			qsort(entries, input->nnz, sizeof(AnnSparseEntry), compare_entries);
			break;
		}
	}
	for (int i = 0; i < input->nnz; i++)
	{
		input->index = entries[i].index + 1;
		if (entries[i].index < 0 || entries[i].index >= input->dim)
			return ann_input_fail(input, ANN_PROBLEM_INDEX_RANGE);
		if (i > 0 && entries[i].index == entries[i - 1].index)
			return ann_input_fail(input, ANN_PROBLEM_INDEX_REPEATED);
	}
	return true;
}

int
ann_sparse_text_capacity(const char *text)
{
	/* An entry takes at least four characters with the one before it, as in ",1:1". */
	size_t most = strlen(text) / 4;

	return most < ANN_SPARSE_MAX_ENTRIES ? (int) most : ANN_SPARSE_MAX_ENTRIES;
}

bool
ann_parse_sparse(AnnInput *input, const char *text, AnnSparseEntry *entries)
{
	Scanner s = {input, text, text + strlen(text), text};

	skip_space(&s);
	if (!accept_char(&s, '{'))
		return fail_at(&s, s.p, ANN_PROBLEM_EXPECTED_BRACE);
	if (!accept_char(&s, '}') && !scan_sparse_entries(&s, entries))
		return false;
	if (!accept_char(&s, '/') || !accept_integer(&s, &input->dim))
		return fail_at(&s, s.p, ANN_PROBLEM_EXPECTED_DIMS);
	if (s.p != s.end)
		return fail_at(&s, s.p, ANN_PROBLEM_TRAILING_TEXT);
	return ann_input_check_dims(input) && sort_and_check_entries(input, entries);
}

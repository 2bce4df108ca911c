/*
 * words.h
 *	  Counting bits a word at a time.
 *
 * Where these are inlined into a kernel whose target has POPCNT, compilers use it.
 */
#ifndef ANN_WORDS_H
#define ANN_WORDS_H

#include <string.h>

#include "simd/sets.h"

/* Up to this length, counting words is quicker than adding up a vector's lanes. */
#define ANN_SHORT_BYTES 128

static inline int
count_bits(uint64_t word)
{
	word -= (word >> 1) & UINT64_C(0x5555555555555555);
	word = (word & UINT64_C(0x3333333333333333)) + ((word >> 2) & UINT64_C(0x3333333333333333));
	word = (word + (word >> 4)) & UINT64_C(0x0F0F0F0F0F0F0F0F);
	return (int) ((word * UINT64_C(0x0101010101010101)) >> 56);
}

/* The next eight bytes, or as many as are left. */
static inline uint64_t
load_word(const uint8_t *bytes, int left)
{
	uint64_t word = 0;

	if (left >= 8)
		memcpy(&word, bytes, 8);
	else
		for (int i = 0; i < left; i++)
			word = word << 8 | bytes[i];
	return word;
}

static ANN_SPECIALIZED int64_t
hamming_by_words(const uint8_t *a, const uint8_t *b, int bytes)
{
	int64_t count = 0;
	ptrdiff_t i = 0;

	for (; i + 8 <= bytes; i += 8)
		count += count_bits(load_word(a + i, 8) ^ load_word(b + i, 8));
	if (i < bytes)
		count += count_bits(load_word(a + i, bytes % 8) ^ load_word(b + i, bytes % 8));
	return count;
}

static inline void
add_jaccard_counts(AnnJaccardCounts *counts, uint64_t a, uint64_t b)
{
	counts->both += count_bits(a & b);
	counts->either += count_bits(a | b);
}

static ANN_SPECIALIZED AnnJaccardCounts
jaccard_counts_by_words(const uint8_t *a, const uint8_t *b, int bytes)
{
	AnnJaccardCounts counts = {0, 0};
	ptrdiff_t i = 0;

	for (; i + 8 <= bytes; i += 8)
		add_jaccard_counts(&counts, load_word(a + i, 8), load_word(b + i, 8));
	if (i < bytes)
		add_jaccard_counts(&counts, load_word(a + i, bytes % 8), load_word(b + i, bytes % 8));
	return counts;
}

#endif /* ANN_WORDS_H */

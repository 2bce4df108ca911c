/*
 * words.h
 *	  Counting bits a word at a time.
 *
 * Where these are inlined into a kernel whose target has POPCNT, compilers use it.
 */
#ifndef ANN_WORDS_H
#define ANN_WORDS_H

#include <string.h>

#include "simd/simd.h"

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

static inline __attribute__((always_inline)) int64_t
hamming_by_words(const uint8_t *a, const uint8_t *b, int bytes)
{
	int64_t count = 0;

	for (int i = 0; i < bytes; i += 8)
		count += count_bits(load_word(a + i, bytes - i) ^ load_word(b + i, bytes - i));
	return count;
}

static inline __attribute__((always_inline)) AnnJaccardCounts
jaccard_counts_by_words(const uint8_t *a, const uint8_t *b, int bytes)
{
	AnnJaccardCounts counts = {0, 0};

	for (int i = 0; i < bytes; i += 8)
	{
		uint64_t word_a = load_word(a + i, bytes - i);
		uint64_t word_b = load_word(b + i, bytes - i);

		counts.both += count_bits(word_a & word_b);
		counts.either += count_bits(word_a | word_b);
	}
	return counts;
}

#endif /* ANN_WORDS_H */

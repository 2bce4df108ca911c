/*
 * support.c
 *	  Random numbers and guarded memory for the unit tests.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "unit.h"

/* Both are multiples of every page size. */
#define GUARD_SIZE ((size_t) 64 * 1024)
#define SLOT_SIZE ((size_t) 4 * 1024 * 1024)

static int random_position;

void
random_restart(void)
{
	random_position = 0;
}

uint64_t
random_bits(void)
{
	return ann_sign_bits(1, random_position++);
}

int
random_between(int low, int high)
{
	return low + (int) (random_bits() % (uint64_t) (high - low + 1));
}

/* A sum of four uniform numbers: near enough to normal, and the same on every machine. */
float
random_normal(void)
{
	uint64_t bits = random_bits();
	int sum = 0;

	for (int i = 0; i < 4; i++, bits >>= 16)
		sum += (int) (bits & 0xFFFF);
	return (float) (sum - 2 * 0xFFFF) / 37837;
}

void
fill_random_bytes(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 8)
	{
		uint64_t bits = random_bits();

		memcpy((char *) bytes + i, &bits, size - i < 8 ? size - i : 8);
	}
}

void
fill_normal(float *values, int n)
{
	for (int i = 0; i < n; i++)
		values[i] = random_normal();
}

static char *
map_slot(void)
{
	char *region =
		mmap(NULL, SLOT_SIZE + 2 * GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (region == MAP_FAILED ||
		mprotect(region + GUARD_SIZE, SLOT_SIZE, PROT_READ | PROT_WRITE) != 0)
	{
		perror("could not map guarded memory");
		exit(EXIT_FAILURE);
	}
	return region + GUARD_SIZE;
}

void *
guarded(int slot, int placement, size_t count, size_t element_size)
{
	static char *slots[GUARDED_SLOTS];
	size_t size = count * element_size;
	char *array;

	if (slots[slot] == NULL)
		slots[slot] = map_slot();
	if (placement == 0)
		array = slots[slot];
	else if (placement == 1)
		array = slots[slot] + SLOT_SIZE - size;
	else
		array = slots[slot] + random_between(1, 63) * element_size;
	fill_random_bytes(array, size);
	return array;
}

void
for_every_layout(void (*check)(int n, int placement))
{
	static const int long_lengths[] = {384, 768, 1023, 1536, 4099, 15999, 16000};

	for (int placement = 0; placement < PLACEMENTS; placement++)
	{
		for (int n = 0; n <= 273; n++)
			check(n, placement);
		for (int i = 0; i < lengthof(long_lengths); i++)
			check(long_lengths[i], placement);
	}
}

void
encode_any(const AnnCodec *codec, const float *point, const float *centre, void *code,
		   float *scratch)
{
	static AnnCodeHeader floats[1 + ANN_MAX_DIMS * sizeof(float) / sizeof(AnnCodeHeader)];
	AnnCodec exact;

	if (codec->quantizer != ANN_QUANTIZER_PQ)
	{
		ann_codec_encode(codec, point, centre, 0, code, scratch);
		return;
	}
	ann_codec_init(&exact, codec->metric, ANN_QUANTIZER_NONE, codec->dims, codec->seed);
	ann_codec_encode(&exact, point, NULL, 0, floats, scratch);
	ann_codec_derive(codec, &exact, floats, NULL, centre, 0, code, scratch);
}

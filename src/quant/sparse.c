/*
 * sparse.c
 *	  The quantizer for sparse vectors of many dimensions.
 *
 * A code has room for a vector's largest entries, each as a 16-bit bucket and an
 * 8-bit value; what that loses is its error.  Indexes below 65,536 are their own
 * buckets, and others share them.
 *
 * Every key follows from two vectors' masses and their overlap:
 *
 *	  under L1:   mass = sum |x|,  overlap = sum min(|q|, |x|) where signs agree
 *	  otherwise:  mass = sum x^2,  overlap = sum q x
 *	  key = mass(q) + mass(x) - 2 overlap, but -overlap under inner product
 *
 * Entries that share a bucket may not share an index, so the certain bound
 * counts only the positive terms.  To those it adds the most that the errors of
 * code and query could hide.
 *
 * Sparse vectors are nearly orthogonal, so by their own distance the shortest
 * would be everyone's neighbours and the graph a star.  The link distance is
 * therefore relative to the two masses, which leaves the angle and their ratio.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "quant/bound.h"
#include "quant/sparse.h"
#include "simd/simd.h"

#define POINT_ENTRIES (ANN_SPARSE_VALUES - 1)

/* Sixteen codes fill a page, and hold a passage's terms or nearly all of their weight. */
#define CODE_ENTRIES 160

#define CHAINS 4096

/* The share of the masses that rounding can take, ours and the operator's. */
#define WORST_ROUNDING 1e-4F
#define USUAL_ROUNDING 1e-6F
#define KEY_UNDERFLOW 1e-37F

/* How far a query is expected, at most, to point along a code's error. */
#define LIKELY_ALIGNMENT 0.25F

typedef struct Point
{
	float values[POINT_ENTRIES]; /* zero past the count */
	float rest;                  /* the length of the entries left out; L1 under L1 */
	float buckets[POINT_ENTRIES];
	float count;
} Point;

_Static_assert(sizeof(Point) == (size_t) ANN_SPARSE_DIMS * sizeof(float), "a point's size");

typedef struct Code
{
	AnnCodeHeader header;
	float length; /* L1 under L1 */
	float gain;   /* makes up for what is left out: with it, a vector's overlap with its code is its
					 mass */
	uint32_t count;
	uint16_t buckets[CODE_ENTRIES];
	int8_t values[CODE_ENTRIES];
} Code;

/* One vector's entries by bucket.  Entries are numbered from 1, and 0 ends a chain. */
typedef struct Table
{
	uint16_t chains[CHAINS];
	struct
	{
		uint16_t next;
		uint16_t bucket;
		float value;
	} entries[POINT_ENTRIES + 1];
} Table;

typedef struct Query
{
	float length;
	float rest;
	Table table;
} Query;

typedef struct Overlap
{
	float all;
	float positive;
} Overlap;

static inline double
mass_of(AnnMetric metric, double value)
{
	return metric == ANN_METRIC_L1 ? fabs(value) : value * value;
}

static inline float
length_of(AnnMetric metric, double mass)
{
	return (float) (metric == ANN_METRIC_L1 ? mass : sqrt(mass));
}

static inline float
overlap_of(AnnMetric metric, float a, float b)
{
	if (metric != ANN_METRIC_L1)
		return a * b;
	return (a > 0) != (b > 0) ? 0 : fabsf(a) < fabsf(b) ? fabsf(a) : fabsf(b);
}

static inline float
link_distance(AnnMetric metric, float length_a, float length_b, float overlap)
{
	double a = mass_of(metric, length_a) + KEY_UNDERFLOW;
	double b = mass_of(metric, length_b) + KEY_UNDERFLOW;

	return (float) ((a + b - 2 * (overlap + KEY_UNDERFLOW)) / sqrt(a * b));
}

static double
point_mass(AnnMetric metric, const Point *point)
{
	double mass = mass_of(metric, point->rest);

	for (int i = 0; i < (int) point->count; i++)
		mass += mass_of(metric, point->values[i]);
	return mass;
}

/* Says which values are among the largest in size, when shown each in turn. */
typedef struct Selection
{
	float least;
	int ties; /* values of just that size that are still to be taken */
} Selection;

static int
count_above(const float *values, int count, float size)
{
	int above = 0;

	for (int i = 0; i < count; i++)
		above += fabsf(values[i]) > size;
	return above;
}

/* Floats that are not negative compare as their bits do, so the limit is found bit by bit. */
static Selection
select_largest(const float *values, int count, int wanted)
{
	uint32_t bits = 0;
	float limit;

	if (count <= wanted)
		return (Selection){0, 0};
	for (uint32_t bit = 1U << 30; bit != 0; bit >>= 1)
	{
		uint32_t just_below = bits | (bit - 1);

		memcpy(&limit, &just_below, sizeof(limit));
		if (count_above(values, count, limit) >= wanted)
			bits |= bit;
	}
	memcpy(&limit, &bits, sizeof(limit));
	return (Selection){limit, wanted - count_above(values, count, limit)};
}

static inline bool
is_selected(Selection *selection, float value)
{
	return fabsf(value) > selection->least ||
		   (fabsf(value) == selection->least && selection->ties-- > 0);
}

static inline uint32_t
scramble(uint32_t number)
{
	return number * 0x9E3779B1U;
}

void
ann_sparse_to_floats(AnnMetric metric, const int32_t *indices, const float *values, int count,
					 float *floats)
{
	Selection selection = select_largest(values, count, POINT_ENTRIES);
	Point *point = memset(floats, 0, sizeof(Point));
	double rest = 0;
	int kept = 0;

	for (int i = 0; i < count; i++)
	{
		uint32_t index = indices[i];

		if (!is_selected(&selection, values[i]))
		{
			rest += mass_of(metric, values[i]);
			continue;
		}
		point->values[kept] = values[i];
		point->buckets[kept++] = (uint16_t) (index + (scramble(index >> 16) >> 16));
	}
	point->rest = length_of(metric, rest);
	point->count = (float) kept;
}

/*
 * The logarithm of the length, and then the direction.  Each bucket adds to one
 * coordinate, with a sign, so that collisions cancel on average.
 */
void
ann_sparse_sketch(const float *point, float *sketch)
{
	double length = sqrt(ann_kernels.dot(point, point, POINT_ENTRIES) + KEY_UNDERFLOW);
	float scale = (float) (1 / length);
	Point list;

	memcpy(&list, point, sizeof(list));
	memset(sketch, 0, sizeof(list));
	sketch[0] = (float) log(length);
	for (int i = 0; i < (int) list.count; i++)
	{
		uint32_t hash = scramble((uint32_t) list.buckets[i]);

		hash = scramble(hash ^ hash >> 15) >> 16;
		sketch[1 + hash / 2 % (ANN_SPARSE_DIMS - 1)] +=
			(float) (1 - 2 * (int) (hash % 2)) * scale * list.values[i];
	}
}

static int
code_size(const AnnCodec *codec)
{
	(void) codec;
	return sizeof(Code);
}

static int
query_size(const AnnCodec *codec)
{
	(void) codec;
	return sizeof(Query);
}

/* Any bytes must be a legal code. */
static inline int
entries_of(const Code *code)
{
	return code->count < CODE_ENTRIES ? (int) code->count : CODE_ENTRIES;
}

static inline float
value_at(const Code *code, int entry)
{
	return code->header.scale * (float) code->values[entry];
}

static void
encode(const AnnCodec *codec, const float *floats, AnnCodeHeader *header)
{
	const Point *point = (const Point *) floats;
	AnnMetric metric = codec->metric;
	Selection selection = select_largest(point->values, (int) point->count, CODE_ENTRIES);
	Code *code = (Code *) header;
	double mass = point_mass(metric, point);
	double lost = mass_of(metric, point->rest);
	double overlap = 0;

	*code = (Code){.header = *header, .length = length_of(metric, mass)};
	header->scale =
		fmaxf(ann_kernels.max_abs(point->values, NULL, POINT_ENTRIES) / INT8_MAX, FLT_MIN);
	for (int i = 0; i < (int) point->count; i++)
	{
		float value = point->values[i];
		float stored = 0;

		if (is_selected(&selection, value))
		{
			code->buckets[code->count] = (uint16_t) point->buckets[i];
			code->values[code->count] = (int8_t) lrintf(value / header->scale);
			stored = value_at(code, (int) code->count++);
		}
		lost += mass_of(metric, (double) value - stored);
		overlap += overlap_of(metric, value, stored);
	}
	header->error = length_of(metric, lost) + FLT_MIN;
	code->gain = overlap > 0 ? (float) (mass / overlap) : 1;
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *header, float *floats)
{
	const Code *code = (const Code *) header;
	Point *point = memset(floats, 0, sizeof(Point));

	for (int i = 0; i < entries_of(code); i++)
	{
		point->values[i] = value_at(code, i);
		point->buckets[i] = code->buckets[i];
	}
	point->count = (float) entries_of(code);
	point->rest = length_of(codec->metric, fmax(0, mass_of(codec->metric, code->length) -
													   point_mass(codec->metric, point)));
}

static inline void
table_add(Table *table, int index, uint16_t bucket, float value)
{
	table->entries[index + 1].next = table->chains[bucket % CHAINS];
	table->entries[index + 1].bucket = bucket;
	table->entries[index + 1].value = value;
	table->chains[bucket % CHAINS] = (uint16_t) (index + 1);
}

/* Few entries match, so they are first listed without a branch. */
static inline Overlap
table_overlap(AnnMetric metric, const Table *table, const Code *code)
{
	uint8_t hits[CODE_ENTRIES] = {0};
	int count = entries_of(code);
	int nhits = 0;
	Overlap overlap = {0};

	for (int i = 0; i < count; i++)
	{
		hits[nhits] = (uint8_t) i;
		nhits += table->chains[code->buckets[i] % CHAINS] != 0;
	}
	for (int i = 0; i < nhits; i++)
	{
		uint16_t bucket = code->buckets[hits[i]];
		float value = value_at(code, hits[i]);

		for (int at = table->chains[bucket % CHAINS]; at != 0; at = table->entries[at].next)
		{
			float term = overlap_of(metric, table->entries[at].value, value) *
						 (float) (table->entries[at].bucket == bucket);

			overlap.all += term;
			overlap.positive += (term + fabsf(term)) / 2;
		}
	}
	return overlap;
}

static void
prepare(AnnProbe *probe, const float *floats, const float *centre, AnnQueryFacts *facts)
{
	const Point *point = (const Point *) floats;
	Query *query = ann_probe_query(probe);

	(void) centre;
	(void) facts;
	query->length = length_of(probe->metric, point_mass(probe->metric, point)) + FLT_MIN;
	query->rest = point->rest + FLT_MIN;
	memset(query->table.chains, 0, sizeof(query->table.chains));
	for (int i = 0; i < (int) point->count; i++)
		table_add(&query->table, i, (uint16_t) point->buckets[i], point->values[i]);
}

static inline AnnScore
score_one(const AnnProbe *probe, const Code *code)
{
	const Query *query = ann_probe_query(probe);
	AnnMetric metric = probe->metric;
	Overlap overlap = table_overlap(metric, &query->table, code);
	float hidden = overlap_of(metric, query->length, code->header.error) +
				   overlap_of(metric, query->rest, code->length);
	float most = overlap.positive + hidden;
	float rounding = probe->purpose == ANN_PROBE_CERTAIN ? WORST_ROUNDING : USUAL_ROUNDING;
	float masses = (float) (mass_of(metric, query->length) + mass_of(metric, code->length));
	float estimate = code->gain * overlap.all;

	if (probe->purpose == ANN_PROBE_LINK)
		return (AnnScore){link_distance(metric, query->length, code->length, estimate), 0};
	if (probe->purpose == ANN_PROBE_LIKELY)
	{
		float likely = estimate + LIKELY_ALIGNMENT * hidden +
					   overlap_of(metric, query->length, code->header.scale / 2);

		most = likely < most ? likely : most;
	}
	if (probe->form == ANN_KEY_NEGATED_PRODUCT)
		return ann_score_clamped(&probe->bound, -estimate,
								 -most - rounding * query->length * code->length - KEY_UNDERFLOW);
	return ann_score_clamped(&probe->bound, masses - 2 * estimate,
							 masses - 2 * (most + rounding * masses) - KEY_UNDERFLOW);
}

static void
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	for (int i = 0; i < count; i++)
		scores[i] = score_one(probe, ann_code_at(probe, codes, i));
}

static void
distances(const AnnCodec *codec, const AnnCodeHeader *from, const AnnCodeHeader *const *to,
		  int count, float *out)
{
	const Code *a = (const Code *) from;
	AnnMetric metric = codec->metric;
	Table table;

	memset(table.chains, 0, sizeof(table.chains));
	for (int i = 0; i < entries_of(a); i++)
		table_add(&table, i, a->buckets[i], value_at(a, i));
	for (int i = 0; i < count; i++)
	{
		const Code *b = (const Code *) to[i];

		out[i] = link_distance(metric, a->length, b->length,
							   sqrtf(a->gain * b->gain) * table_overlap(metric, &table, b).all);
	}
}

const AnnQuantizerMethods ann_quantizer_sparse = {
	.exact = true,
	.code_size = code_size,
	.query_size = query_size,
	.encode = encode,
	.prepare = prepare,
	.score = score,
	.decode = decode,
	.distances = distances,
};

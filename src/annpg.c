/*
 * annpg.c
 *	  Library entry point.
 */
#include "postgres.h"

#include "compat.h"
#include "simd/simd.h"

PG_MODULE_MAGIC;

void
_PG_init(void)
{
	ann_simd_select(ANN_SIMD_AVX512);
}

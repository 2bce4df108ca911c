/*
 * simd.c
 *	  Choice of kernels for the CPU at hand.
 */
#include "simd/columns.h"
#include "simd/ranking.h"
#include "simd/sets.h"

#ifdef ANN_HAVE_X86
#include <cpuid.h>

/* The built-in also checks that the operating system saves the registers. */
static bool
cpu_has_avx2(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
		   __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
}

static bool
cpu_has_avx512(void)
{
	return cpu_has_avx2() && __builtin_cpu_supports("avx512f") &&
		   __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
		   __builtin_cpu_supports("avx512vnni");
}
#endif

void
ann_simd_select(AnnSimdCap cap)
{
	ann_kernels = ann_portable_kernels;

#if defined(ANN_HAVE_X86)
	if (cap >= ANN_SIMD_AVX512 && cpu_has_avx512())
	{
		ann_kernels.name = "avx512";
		ann_simd_use_avx512_floats(&ann_kernels);
		ann_simd_use_avx512_integers(&ann_kernels);
		ann_simd_use_avx512_ranking(&ann_kernels);
		ann_simd_use_avx512_columns(&ann_kernels);
	}
	else if (cap >= ANN_SIMD_AVX2 && cpu_has_avx2())
	{
		ann_kernels.name = "avx2";
		ann_simd_use_avx2_floats(&ann_kernels);
		ann_simd_use_avx2_integers(&ann_kernels);
		ann_simd_use_avx2_ranking(&ann_kernels);
		ann_simd_use_avx2_columns(&ann_kernels);
	}
#elif defined(ANN_HAVE_NEON)
	if (cap >= ANN_SIMD_NEON)
	{
		ann_kernels.name = "neon";
		ann_simd_use_neon_floats(&ann_kernels);
		ann_simd_use_neon_integers(&ann_kernels);
	}
#else
	(void) cap;
#endif
}

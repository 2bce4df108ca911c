/*
 * simd.c
 *	  Choice of kernels for the CPU at hand.
 */
#include "simd/sets.h"

#ifdef ANN_HAVE_X86
#include <cpuid.h>

/* The built-in also checks that the operating system saves the registers. */
static bool
cpu_has_avx2(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
		   __builtin_cpu_supports("popcnt") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
		   (ecx & bit_F16C) != 0;
}
#endif

void
ann_simd_select(AnnSimdCap cap)
{
	ann_kernels = ann_portable_kernels;

#ifdef ANN_HAVE_X86
	if (cap >= ANN_SIMD_AVX2 && cpu_has_avx2())
	{
		ann_kernels.name = "avx2";
		ann_simd_use_avx2_floats(&ann_kernels);
		ann_simd_use_avx2_integers(&ann_kernels);
	}
#endif
}

/*
 * main.c
 *	  Runs every unit test with every kernel set that is at hand.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "simd/sets.h"
#include "unit.h"

/* One mistake can fail thousands of checks. */
#define FAILURES_SHOWN 5

static int failed_checks;
static int passed_tests;
static int failed_tests;

void
check_failed(const char *file, int line, const char *condition, const char *format, ...)
{
	va_list arguments;

	if (failed_checks++ >= FAILURES_SHOWN)
		return;
	printf("  %s:%d: %s: ", file, line, condition);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
}

static void
run_test(const UnitTest *test)
{
	failed_checks = 0;
	random_restart();
	test->run();
	if (failed_checks == 0)
	{
		passed_tests++;
		return;
	}
	failed_tests++;
	printf("FAILED with %s: %s (%d checks)\n", ann_kernels.name, test->name, failed_checks);
}

static void
run_with_current_set(void)
{
	const UnitTest *lists[] = {float_tests,    integer_tests, ranking_tests,  column_tests,
							   rotation_tests, codec_tests,   steering_tests, sparse_tests};

	printf("testing the %s kernels\n", ann_kernels.name);
	for (int i = 0; i < lengthof(lists); i++)
		for (const UnitTest *test = lists[i]; test->name != NULL; test++)
			run_test(test);
}

#ifdef ANN_AVX512_EMULATED
static void
run_with_every_set(void)
{
	ann_kernels.name = "emulated avx512";
	ann_simd_use_avx512_floats(&ann_kernels);
	ann_simd_use_avx512_integers(&ann_kernels);
	run_with_current_set();
}
#else
static void
run_with_every_set(void)
{
	const char *previous = "";

	for (AnnSimdCap cap = ANN_SIMD_PORTABLE; cap <= ANN_SIMD_AVX512; cap++)
	{
		ann_simd_select(cap);
		if (strcmp(ann_kernels.name, previous) != 0)
			run_with_current_set();
		previous = ann_kernels.name;
	}
}
#endif

static void
test_selection(void)
{
	CHECK(memcmp(&ann_kernels, &ann_portable_kernels, sizeof(AnnKernels)) == 0,
		  "before any choice");
	ann_simd_select(ANN_SIMD_AVX2);
	CHECK(strcmp(ann_kernels.name, "avx512") != 0, "above the cap");
	ann_simd_select(ANN_SIMD_PORTABLE);
	CHECK(memcmp(&ann_kernels, &ann_portable_kernels, sizeof(AnnKernels)) == 0,
		  "after lowering the cap");
}

int
main(void)
{
	/* What was printed must survive a fault on a guard page. */
	setvbuf(stdout, NULL, _IOLBF, 0);

	run_test(&(UnitTest){"the choice of kernels keeps to its cap", test_selection});
	run_with_every_set();
	printf("%d passed, %d failed\n", passed_tests, failed_tests);
	return failed_tests == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

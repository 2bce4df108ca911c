# Tests of the kernels and codecs, which need no server.
#
#   check                  every kernel set that this CPU can run
#   check-avx512-emulated  the AVX-512 kernels on any x86-64 CPU; needs SIMDe's headers
#   bench                  time the hot kernels
#
# To test another architecture, name its compiler in CC and its emulator in RUN.

SRC = ../../src
FLAVOUR = $(or $(ANNPG_FLAVOUR),default)
BUILD ?= ../../build/unit-$(notdir $(firstword $(CC)))-$(FLAVOUR)

CFLAGS ?= -O2 -g
FLAGS_werror = -Werror
FLAGS_sanitize = -fsanitize=address,undefined -fno-sanitize-recover=all

# The code-generation flags are the extension's own.
COMPILE = $(CC) -I$(SRC) -Wall -Wextra -Wdeclaration-after-statement -fno-strict-aliasing \
	-fno-math-errno -ffp-contract=off -ftree-vectorize $(CPPFLAGS) $(CFLAGS) $(FLAGS_$(FLAVOUR))

vpath %.c $(SRC)/simd $(SRC)/quant
objects = $(patsubst %.c,$(BUILD)/%.o,$(notdir $(1)))

HEADERS = $(wildcard *.h $(SRC)/simd/*.h $(SRC)/quant/*.h) Makefile
LIBRARY = $(call objects,$(wildcard $(SRC)/simd/*.c $(SRC)/quant/*.c) support.c)
TESTS = $(LIBRARY) $(call objects,$(wildcard test_*.c) main.c)
EMULATED = $(filter $(BUILD)/avx512_%.o $(BUILD)/main.o,$(TESTS))

.PHONY: check check-avx512-emulated bench clean

check: $(BUILD)/unit
	$(RUN) $<

check-avx512-emulated: $(BUILD)/unit-emulated
	$(RUN) $<

bench: $(BUILD)/microbench
	$(RUN) $<

clean:
	rm -rf $(BUILD)

$(BUILD)/unit: $(TESTS)
$(BUILD)/unit-emulated: $(filter-out $(EMULATED),$(TESTS)) $(EMULATED:.o=-emulated.o)
$(BUILD)/microbench: $(LIBRARY) $(BUILD)/microbench.o

$(BUILD)/unit $(BUILD)/unit-emulated $(BUILD)/microbench:
	@$(COMPILE) $(LDFLAGS) $^ -lm -o $@

$(BUILD)/%.o: %.c $(HEADERS) | $(BUILD)
	@$(COMPILE) -c $< -o $@

$(BUILD)/%-emulated.o: %.c $(HEADERS) | $(BUILD)
	@$(COMPILE) -Wno-psabi -include emulate_avx512.h -c $< -o $@

$(BUILD):
	@mkdir -p $@

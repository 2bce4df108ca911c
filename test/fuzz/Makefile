# Fuzzes the parsers for FUZZ_SECONDS. The corpus, and any input that fails, stay in $(OUT).
FUZZ_SECONDS ?= 60

SRC = ../../src
OUT = ../../build/fuzz
SOURCES = parsers.c $(addprefix $(SRC)/types/,decimal.c limits.c parse_binary.c parse_text.c)

.PHONY: run
run: $(OUT)/parsers
	$< -max_total_time=$(FUZZ_SECONDS) -dict=parsers.dict -artifact_prefix=$(OUT)/ \
		-verbosity=0 -print_final_stats=1 $(OUT)/corpus

$(OUT)/parsers: $(SOURCES) $(wildcard $(SRC)/types/*.h)
	mkdir -p $(OUT)/corpus
	clang -g -O1 -Wall -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-I$(SRC) $(SOURCES) -lm -o $@

EXTENSION = annpg
EXTVERSION = 0.1.0
MODULE_big = annpg
PGFILEDESC = "annpg - vector type and approximate nearest-neighbour indexes"

OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c src/*/*.c))
DATA_built = annpg--$(EXTVERSION).sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=annpg
ISOLATION = $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --load-extension=annpg --inputdir=test/isolation

PG_CPPFLAGS = -Isrc -idirafter src/port
PG_CFLAGS = -fvisibility=hidden -fno-math-errno -ftree-vectorize

PG_CONFIG ?= pg_config

# These goals install what they need, PGXS included, so they must not depend on it.
DEV_GOALS = test test-sanitize test-cassert test-neon demo bench lint format

ifneq (,$(filter-out $(DEV_GOALS),$(or $(MAKECMDGOALS),all)))
PGXS := $(shell $(PG_CONFIG) --pgxs)

# Bitcode would only let the JIT inline wrappers around run-time dispatch.
override with_llvm = no
include $(PGXS)

# A packaged server may name a compiler, or a warning, that only its packager has.
ifeq (,$(shell command -v $(firstword $(CC))))
CC = cc
endif
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))

$(OBJS): Makefile $(wildcard src/*.h src/*/*.h)

$(DATA_built): $(sort $(wildcard sql/parts/*.sql))
	cat $^ > $@
endif

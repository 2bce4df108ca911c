EXTENSION = annpg
EXTVERSION = 0.1.0
MODULE_big = annpg
PGFILEDESC = "annpg - vector type and approximate nearest-neighbour indexes"

OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c src/*/*.c))
DATA_built = annpg--$(EXTVERSION).sql
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=annpg

PG_CPPFLAGS = -Isrc
PG_CFLAGS = -fvisibility=hidden -fno-math-errno -ftree-vectorize

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)

# Bitcode would only let the JIT inline wrappers around run-time dispatch.
override with_llvm = no
include $(PGXS)

$(OBJS): $(wildcard src/*.h src/*/*.h)

$(DATA_built): $(sort $(wildcard sql/parts/*.sql))
	cat $^ > $@

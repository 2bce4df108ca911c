EXTENSION = annpg
EXTVERSION = 0.1.0
MODULE_big = annpg
MODULES = annpg_compactor
PGFILEDESC = "annpg - vector type and approximate nearest-neighbour indexes"

OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c src/*/*.c))
DATA_built = annpg--$(EXTVERSION).sql
EXTRA_CLEAN = vector--*.sql *-classes.sql
REGRESS := $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=annpg
ISOLATION := $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --load-extension=annpg --inputdir=test/isolation

PG_CPPFLAGS = -Isrc -idirafter src/port
# With contraction, one expression could round differently in each place that it is inlined.
PG_CFLAGS = -fvisibility=hidden -fno-math-errno -ffp-contract=off -ftree-vectorize

PG_CONFIG ?= pg_config

# These goals install what they need, PGXS included, so they must not depend on it.
DEV_GOALS = test test-clients test-sanitize test-cassert test-neon stress fuzz demo psql bench lint format \
	dist deb test-package test-upgrade test-example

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

vpath annpg_compactor.c compactor
$(OBJS) annpg_compactor.o: Makefile $(wildcard src/*.h src/*/*.h)

SQL_PARTS = $(sort $(wildcard sql/parts/*.sql)) diskann-classes.sql ivfflat-classes.sql

$(DATA_built): $(SQL_PARTS)
	cat $^ > $@

# diskann has hnsw's classes, and pgvectorscale's default among them.
diskann-classes.sql: sql/parts/52-vector-classes.sql sql/parts/55-key-columns.sql
	sed -e 's/USING hnsw/USING diskann/' -e 's/CLASS vector_cosine_ops/& DEFAULT/' $^ > $@

# ivfflat has those that pgvector's has, and its default.
ivfflat-classes.sql: sql/parts/52-vector-classes.sql
	sed -En '/CLASS ((vector|halfvec)_(l2|ip|cosine)|bit_hamming)_ops/,/;$$/p' $< | \
		sed -e 's/USING hnsw/USING ivfflat/' -e 's/CLASS vector_l2_ops/& DEFAULT/' > $@

# annpg under the names that applications ask for.  See docs/migrating.md.
COMPAT_SCRIPT = vector--0.8.6.sql
COMPAT_FILES = $(COMPAT_SCRIPT) compat/vectorscale--0.9.0.sql $(wildcard compat/*.control)
EXTENSION_DIR = $(DESTDIR)$(datadir)/extension

$(COMPAT_SCRIPT): compat/vector.sql.in $(filter-out %-guard.sql,$(SQL_PARTS))
	cat $(filter-out $<,$^) | sed '/^-- The Makefile puts/r /dev/stdin' $< > $@

.PHONY: install-compat uninstall-compat check-compat-names

install-compat: check-compat-names install $(COMPAT_FILES)
	$(INSTALL_DATA) $(COMPAT_FILES) '$(EXTENSION_DIR)/'

uninstall-compat: check-compat-names
	cd '$(EXTENSION_DIR)' && rm -f $(notdir $(COMPAT_FILES))

check-compat-names:
	@for control in '$(EXTENSION_DIR)'/vector.control '$(EXTENSION_DIR)'/vectorscale.control; do \
		[ ! -e "$$control" ] || grep -q annpg "$$control" || { \
			echo "$$control is not annpg's. Uninstall its owner first." >&2; exit 1; }; \
	done
endif

# CONTRIBUTING.md describes the goals below.
.PHONY: $(DEV_GOALS)

# The distribution's own interpreter is the one that sees its Python packages.
PYTHON ?= /usr/bin/python3
export PG_CONFIG PYTHON

test:
	@scripts/packages.sh build server client test
	$(MAKE) -C test/unit check
	$(PYTHON) -m scripts.regress
	$(PYTHON) -m pytest

test-clients: build/clients/requirements.txt
	@scripts/packages.sh build server
	build/clients/bin/python -m pytest --confcutdir=test/clients test/clients

# The file pins every package, so there is nothing to resolve.
build/clients/requirements.txt: test/clients/requirements.txt
	@scripts/packages.sh build venv
	$(PYTHON) -m venv --clear build/clients
	build/clients/bin/pip install --quiet --no-deps --no-compile --requirement $<
	cp $< $@

# From conda-forge's 15, since Debian's may be a later minor release than the 18 can upgrade.
test-upgrade:
	@scripts/packages.sh build client test
	pg_config=$$($(PYTHON) -m scripts.servers conda 15) && PG_CONFIG="$$pg_config" \
		$(PYTHON) -m pytest test/release/test_upgrade.py

test-package: deb
	@scripts/packages.sh client test lintian
	$(PYTHON) -m pytest test/release/test_package.py

test-example: build/notes/requirements.txt
	@scripts/packages.sh server client test
	$(PYTHON) -m pytest test/release/test_example.py

build/notes/requirements.txt: examples/notes/requirements.txt
	@scripts/packages.sh build venv
	$(PYTHON) -m venv --clear build/notes
	build/notes/bin/pip install --quiet --no-compile --requirement $<
	cp $< $@

test-sanitize:
	ANNPG_FLAVOUR=sanitize $(MAKE) test

test-cassert:
	@scripts/packages.sh build server cassert
	pg_config=$$($(PYTHON) -m scripts.servers cassert) && $(MAKE) test PG_CONFIG="$$pg_config"

test-neon:
	@scripts/packages.sh neon
	$(MAKE) -C test/unit check CC=aarch64-linux-gnu-gcc RUN="qemu-aarch64 -L /usr/aarch64-linux-gnu"

ROUNDS ?= 200
SEED ?= 1

stress:
	@scripts/packages.sh build server client test
	$(PYTHON) -m pytest test/test_prefixes.py test/test_damage.py test/test_stress.py \
		--rounds=$(ROUNDS) --seed=$(SEED)

fuzz:
	@scripts/packages.sh build fuzz
	$(MAKE) -C test/fuzz

demo:
	@scripts/packages.sh build server client demo
	@$(PYTHON) -m scripts.demo

bench:
	@bench/run.sh $(ARGS)

DIST = annpg-$(EXTVERSION)

dist:
	@scripts/packages.sh dist
	mkdir -p build
	git archive --prefix=$(DIST)/ --output=build/$(DIST).zip HEAD

# The packaging's own makes must not inherit this one's variables.
deb: dist
	@scripts/packages.sh build server deb
	rm -rf build/deb
	unzip -q build/$(DIST).zip -d build/deb
	cd build/deb/$(DIST) && unset MAKEFLAGS MAKELEVEL PG_CONFIG && \
		pg_buildext updatecontrol && dpkg-buildpackage --build=binary --no-sign

psql:
	@scripts/packages.sh build server
	@$(PYTHON) -m scripts.psql

C_FILES = $(shell find $(wildcard src compactor test bench) -name '*.[ch]')
LINTERS = build/linters/bin
TIDY_FLAGS = $(PG_CPPFLAGS) -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Wno-sign-compare \
	-isystem "$$($(PG_CONFIG) --includedir-server)" -isystem "$$($(PG_CONFIG) --includedir)"

lint: $(LINTERS)/ruff
	@scripts/packages.sh build server lint
	$(LINTERS)/ruff format --check
	$(LINTERS)/ruff check
	$(LINTERS)/mypy
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m scripts.install werror
	@echo $(filter %.c,$(C_FILES)) | tr ' ' '\n' | \
		xargs -P "$$(nproc)" -I {} clang-tidy --quiet {} -- $(TIDY_FLAGS) -fno-caret-diagnostics

format: $(LINTERS)/ruff
	$(LINTERS)/ruff check --select I --fix
	$(LINTERS)/ruff format
	@clang-format -i $(C_FILES)

$(LINTERS)/ruff: scripts/lint-requirements.txt
	@scripts/packages.sh lint
	$(PYTHON) -m venv --clear build/linters
	$(LINTERS)/pip install --quiet --requirement $<

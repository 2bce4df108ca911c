#!/bin/sh
# Usage: packages.sh GROUP...
#
# Installs the Debian or Ubuntu packages that the groups need and the machine lacks.
# Where it cannot, it names them and fails.
set -eu

: "${PG_CONFIG:=pg_config}" "${PYTHON:=/usr/bin/python3}"
missing=

# need PACKAGE PROBE...: the package is missing if the probe command fails.
need() {
	package=$1
	shift
	"$@" >/dev/null 2>&1 || missing="$missing $package"
}

fail() {
	echo "$*" >&2
	exit 1
}

need_server() {
	if bindir=$("$PG_CONFIG" --bindir 2>/dev/null); then
		major=$("$PG_CONFIG" --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/')
		header=$("$PG_CONFIG" --includedir-server)/postgres.h
		[ "$major" -ge 15 ] || fail "annpg needs PostgreSQL 15 or later; set PG_CONFIG to one."
		if [ "$bindir" = "/usr/lib/postgresql/$major/bin" ]; then
			need "postgresql-$major" test -x "$bindir/initdb"
			need "postgresql-server-dev-$major" test -f "$header"
		else
			[ -x "$bindir/initdb" ] || fail "The PostgreSQL server is missing: no $bindir/initdb."
			[ -f "$header" ] || fail "PostgreSQL's server headers are missing: no $header."
		fi
	elif [ "$PG_CONFIG" = pg_config ]; then
		missing="$missing postgresql postgresql-server-dev-all"
	else
		fail "PG_CONFIG is $PG_CONFIG, which cannot be run."
	fi
}

for group; do
	case $group in
	build)
		need make command -v make
		need gcc command -v gcc
		need libc6-dev test -f /usr/include/stdio.h
		need python3 command -v "$PYTHON"
		;;
	server)
		need_server
		;;
	client)
		need python3-numpy "$PYTHON" -c 'import numpy'
		need python3-psycopg2 "$PYTHON" -c 'import psycopg2'
		;;
	test)
		need python3-pytest "$PYTHON" -c 'import pytest'
		need procps command -v pgrep
		;;
	demo)
		need dataset-fashion-mnist test -d /usr/share/datasets/fashion-mnist
		;;
	lint)
		need clang-format command -v clang-format
		need clang-tidy command -v clang-tidy
		need python3-venv "$PYTHON" -c 'import ensurepip'
		;;
	venv)
		need python3-venv "$PYTHON" -c 'import ensurepip'
		;;
	bench)
		# pip compiles hnswlib.
		need g++ command -v g++
		need python3-dev command -v python3-config
		;;
	dist)
		need git command -v git
		;;
	deb)
		need build-essential dpkg-checkbuilddeps -d build-essential /dev/null
		need debhelper command -v dh
		need postgresql-server-dev-all dpkg-checkbuilddeps -d postgresql-server-dev-all /dev/null
		need unzip command -v unzip
		;;
	lintian)
		need lintian command -v lintian
		;;
	neon)
		need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
		need libc6-dev-arm64-cross test -f /usr/aarch64-linux-gnu/include/stdio.h
		need qemu-user command -v qemu-aarch64
		;;
	emulation)
		need libsimde-dev test -f /usr/include/simde/x86/avx512.h
		;;
	fuzz)
		need clang command -v clang
		need libclang-rt-dev sh -c 'ls "$(clang -print-runtime-dir)"/libclang_rt.fuzzer*'
		;;
	cassert)
		need bison command -v bison
		need bzip2 command -v bzip2
		need flex command -v flex
		need pkg-config command -v pkg-config
		need libicu-dev pkg-config --exists icu-i18n
		;;
	*)
		fail "unknown package group: $group"
		;;
	esac
done
[ -n "$missing" ] || exit 0

command -v apt-get >/dev/null || fail "Please install the equivalents of Debian's packages:$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo true || fail "Please have these packages installed:$missing"

# Installing a server package would create and start a system cluster.
no_cluster=/etc/postgresql-common/createcluster.d/zz-annpg.conf
trap '$sudo rm -f $no_cluster' EXIT
trap 'exit 1' HUP INT TERM
echo 'create_main_cluster = false' | $sudo install -D -m 644 /dev/stdin $no_cluster

echo "Installing:$missing"
apt="$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300"
$apt update || echo "Some package lists could not be updated; trying those at hand." >&2
$apt install --no-install-recommends $missing || fail "Could not install:$missing"

#!/bin/sh
# Usage: run.sh [OPTION...]
#
# Installs what the benchmarks need and runs them. See docs/benchmarking.md.
set -eu
cd "$(dirname "$0")/.."

: "${PYTHON:=/usr/bin/python3}"
venv=${ANNPG_CACHE:-$HOME/.cache/annpg}/venv

if ! command -v micromamba >/dev/null; then
	echo "The benchmarks need micromamba, to install PostgreSQL 18 and pgvector from conda-forge." >&2
	exit 1
fi
scripts/packages.sh build venv bench

if ! cmp -s bench/requirements.txt "$venv/requirements.txt"; then
	echo "Installing Python packages into $venv" >&2
	[ -x "$venv/bin/pip" ] || "$PYTHON" -m venv "$venv"
	"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement bench/requirements.txt
	cp bench/requirements.txt "$venv"
fi

# Idle BLAS and OpenMP threads would otherwise spin on the cores that are being timed.
export OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4
exec "$venv/bin/python" -m bench "$@"

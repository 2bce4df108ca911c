name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: PostgreSQL ${{ matrix.postgres }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        postgres: [15, 16, 17, 18]
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    env:
      ANNPG_FLAVOUR: werror
      MAJOR: ${{ matrix.postgres }}
      PG_CONFIG: /usr/lib/postgresql/${{ matrix.postgres }}/bin/pg_config
    steps:
      - uses: actions/checkout@v4
      - name: Install PostgreSQL
        run: |
          sudo apt-get update
          sudo apt-get install --yes postgresql-common
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          sudo apt-get install --yes "postgresql-$MAJOR" "postgresql-server-dev-$MAJOR"
      - run: make test

  # Debian 12 has the version of clang-format that the sources follow.
  release:
    name: Lint and packages
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 40
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make test-package
      - run: make lint
      - run: make test-example
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build/*.zip
            build/deb/*.deb

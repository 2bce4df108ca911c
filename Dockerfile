# The official PostgreSQL image with annpg. This file has not been built with a Docker engine.
#
#   docker build --build-arg PG_MAJOR=18 --tag annpg .
#
# --build-arg TARGET=install-compat also makes CREATE EXTENSION vector install annpg.
ARG PG_MAJOR=18

FROM postgres:${PG_MAJOR}-bookworm AS build
ARG TARGET=install
RUN apt-get update && \
    apt-get install --yes --no-install-recommends gcc libc6-dev make "postgresql-server-dev-$PG_MAJOR"
COPY . /src
RUN make --directory=/src --jobs="$(nproc)" "$TARGET" DESTDIR=/staged

FROM postgres:${PG_MAJOR}-bookworm
COPY --from=build /staged/ /

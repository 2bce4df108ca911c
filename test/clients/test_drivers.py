"""pgvector-python over psycopg 3, asyncpg and SQLAlchemy."""

import asyncio

import asyncpg
import pgvector.asyncpg
import pgvector.psycopg
import psycopg
import pytest
import sqlalchemy as sa
from pgvector.sqlalchemy import HALFVEC, VECTOR, avg
from pgvector.utils import HalfVector, SparseVector
from sqlalchemy import orm

TABLE = "CREATE TABLE items (id int, team int, v vector(48), h halfvec(48), s sparsevec(48))"


def row_of(id, team, vector):
    return id, team, vector, HalfVector(vector), SparseVector(vector)


def assert_round_trip(row, vector):
    assert [row[0].tolist(), row[1].to_list(), row[2].to_numpy().tolist()] == [vector.tolist()] * 3


@pytest.mark.parametrize("binary", [False, True])
def test_psycopg(database, data, binary):
    with psycopg.connect(database.dsn, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
        pgvector.psycopg.register_vector(connection)
        connection.execute(TABLE)
        form = "binary" if binary else "text"
        with connection.cursor().copy(f"COPY items FROM STDIN (FORMAT {form})") as copy:
            copy.set_types(["int4", "int4", "vector", "halfvec", "sparsevec"])
            for row in data.rows:
                copy.write_row(row_of(*row))
        connection.execute("CREATE INDEX ON items USING hnsw (v vector_cosine_ops); ANALYZE")

        first = connection.execute("SELECT v, h, s FROM items WHERE id = 0", binary=binary)
        assert_round_trip(first.fetchone(), data.vectors[0])

        def search(query, team, k):
            sql = f"SELECT id FROM items WHERE team = %s ORDER BY v <=> %{form[0]} LIMIT %s"
            return [id for (id,) in connection.execute(sql, (team, query, k), prepare=True)]

        # The second round runs on the generic plan, if the server likes it.
        searches = data.check(search) + data.check(search)
    database.assert_index_served(searches)


def test_asyncpg(database, data):
    with asyncio.Runner() as runner:
        run = runner.run
        url = database.url("asyncpg")
        connection = run(asyncpg.connect(user=url.username, database=url.database, **url.query))
        run(connection.execute("CREATE EXTENSION IF NOT EXISTS vector"))
        run(pgvector.asyncpg.register_vector(connection))
        run(connection.execute(TABLE))
        run(connection.copy_records_to_table("items", records=[row_of(*row) for row in data.rows]))
        run(connection.execute("CREATE INDEX ON items USING hnsw (h halfvec_l2_ops); ANALYZE"))

        first = run(connection.fetchrow("SELECT v, h, s FROM items WHERE id = 0"))
        assert_round_trip(first, data.vectors[0])

        def search(query, team, k):
            sql = "SELECT id FROM items WHERE team = $1 ORDER BY h <-> $2 LIMIT $3"
            return [row["id"] for row in run(connection.fetch(sql, team, query, k))]

        searches = data.check(search, "l2") + data.check(search, "l2")
        run(connection.close())
    database.assert_index_served(searches)


@pytest.mark.parametrize(
    ("driver", "type", "method", "opclass", "options"),
    [
        ("psycopg", VECTOR, "hnsw", "vector_l2_ops", {"m": 16, "ef_construction": 64}),
        ("psycopg2", HALFVEC, "ivfflat", "halfvec_l2_ops", {"lists": 100}),
    ],
)
def test_sqlalchemy(database, data, driver, type, method, opclass, options):
    class Base(orm.DeclarativeBase):
        pass

    class Item(Base):
        __tablename__ = "items"
        id = orm.mapped_column(sa.Integer, primary_key=True)
        team = orm.mapped_column(sa.Integer)
        embedding = orm.mapped_column(type(48))

    sa.Index(
        "nearest",
        Item.embedding,
        postgresql_using=method,
        postgresql_with=options,
        postgresql_ops={"embedding": opclass},
    )
    engine = sa.create_engine(database.url(driver))
    with engine.begin() as connection:
        connection.execute(sa.text("CREATE EXTENSION IF NOT EXISTS vector"))
    Base.metadata.create_all(engine)

    with orm.Session(engine) as session:
        session.add_all(Item(id=id, team=team, embedding=vector) for id, team, vector in data.rows)
        session.commit()
        session.execute(sa.text("ANALYZE"))
        assert session.scalar(sa.select(sa.func.vector_dims(avg(Item.embedding)))) == 48

        def search(query, team, k):
            nearest = sa.select(Item).order_by(Item.embedding.l2_distance(query)).limit(k)
            return [item.id for item in session.scalars(nearest.filter_by(team=team))]

        searches = data.check(search, "l2")

    reflected = sa.Table("items", sa.MetaData(), autoload_with=engine).c.embedding.type
    assert isinstance(reflected, type)
    assert reflected.dim == 48
    engine.dispose()
    database.assert_index_served(searches)

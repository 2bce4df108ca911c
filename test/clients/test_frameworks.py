"""The vector stores of LangChain and LlamaIndex, which write their own SQL."""

import uuid

import pytest
from langchain_core.embeddings import Embeddings
from langchain_postgres import Column, PGEngine, PGVector, PGVectorStore
from langchain_postgres.v2.indexes import HNSWIndex, HNSWQueryOptions
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.vector_stores import postgres as llama


class Lookup(Embeddings):
    """A text is the number of its row."""

    def __init__(self, data):
        self.vectors = data.vectors

    def embed_query(self, text):
        return self.vectors[int(text)].tolist()

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def load_and_check_langchain(database, data, store, create_index):
    store.add_texts(
        [str(id) for id, _, _ in data.rows],
        metadatas=[{"team": team} for _, team, _ in data.rows],
        ids=[str(uuid.UUID(int=id)) for id, _, _ in data.rows],
    )
    create_index()
    database.psql("ANALYZE")

    def search(query, team, k):
        found = store.similarity_search_by_vector(query.tolist(), k, filter={"team": {"$eq": team}})
        return [document.page_content for document in found]

    database.assert_index_served(data.check(search))


def test_langchain_pgvector(database, data):
    url = database.url("psycopg").render_as_string()
    store = PGVector(Lookup(data), connection=url, embedding_length=48)
    index = "CREATE INDEX ON langchain_pg_embedding USING hnsw (embedding vector_cosine_ops)"
    load_and_check_langchain(database, data, store, lambda: database.psql(index))


def test_langchain_pgvectorstore(database, data):
    engine = PGEngine.from_connection_string(database.url("asyncpg"))
    engine.init_vectorstore_table("items", 48, metadata_columns=[Column("team", "INTEGER")])
    store = PGVectorStore.create_sync(
        engine,
        Lookup(data),
        "items",
        metadata_columns=["team"],
        index_query_options=HNSWQueryOptions(ef_search=40),
    )
    load_and_check_langchain(database, data, store, lambda: store.apply_vector_index(HNSWIndex()))


@pytest.mark.parametrize("type", ["vector", "halfvec"])
def test_llama_index(database, data, type):
    store = llama.PGVectorStore.from_params(
        connection_string=database.url("psycopg2"),
        async_connection_string=database.url("asyncpg"),
        embed_dim=48,
        use_halfvec=type == "halfvec",
        hnsw_kwargs={
            "hnsw_m": 16,
            "hnsw_ef_construction": 64,
            "hnsw_ef_search": 40,
            "hnsw_dist_method": f"{type}_cosine_ops",
        },
    )
    store.add(
        [
            TextNode(id_=str(id), text="", embedding=vector.tolist(), metadata={"team": team})
            for id, team, vector in data.rows
        ]
    )
    database.psql("ANALYZE")

    def search(query, team, k):
        filters = MetadataFilters(filters=[MetadataFilter(key="team", value=team)])
        return store.query(VectorStoreQuery(query.tolist(), k, filters=filters)).ids

    database.assert_index_served(data.check(search))

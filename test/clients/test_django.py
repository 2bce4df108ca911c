"""pgvector-python's Django fields and indexes, through generated migrations."""

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from pgvector.django import CosineDistance

EXTENSION_MIGRATION = """
from django.db import migrations
from pgvector.django import VectorExtension

class Migration(migrations.Migration):
    operations = [VectorExtension()]
"""

MODELS = """
from django.db import models
from pgvector.django import HalfVectorField, HnswIndex, IvfflatIndex, VectorField

class Item(models.Model):
    id = models.IntegerField(primary_key=True)
    team = models.IntegerField()
    embedding = VectorField(dimensions=48)
    half = HalfVectorField(dimensions=48, null=True)

    class Meta:
        indexes = [
            HnswIndex(name="graph", fields=["embedding"], m=16, ef_construction=64,
                      opclasses=["vector_cosine_ops"]),
            IvfflatIndex(name="lists", fields=["half"], lists=100, opclasses=["halfvec_l2_ops"]),
        ]
"""


def test_django(database, data, tmp_path, monkeypatch):
    migrations = tmp_path / "shop/migrations"
    migrations.mkdir(parents=True)
    (migrations / "__init__.py").touch()
    (migrations / "0001_extension.py").write_text(EXTENSION_MIGRATION)
    (tmp_path / "shop/models.py").write_text(MODELS)
    monkeypatch.syspath_prepend(tmp_path)

    url = database.url("psycopg")
    default = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": url.database,
        "USER": url.username,
    }
    default |= {"HOST": url.query["host"], "PORT": url.query["port"]}
    settings.configure(DATABASES={"default": default}, INSTALLED_APPS=["shop"])
    django.setup()
    call_command("makemigrations", "shop")
    call_command("migrate")

    from shop.models import Item

    Item.objects.bulk_create(Item(id, team, vector) for id, team, vector in data.rows)
    database.psql("ANALYZE")
    assert Item.objects.get(id=0).embedding.tolist() == data.vectors[0].tolist()

    def search(query, team, k):
        items = Item.objects.filter(team=team).annotate(distance=CosineDistance("embedding", query))
        return [item.id for item in items.order_by("distance")[:k]]

    searches = data.check(search)
    connection.close()
    database.assert_index_served(searches)

    call_command("migrate", "shop", "zero")
    assert database.psql("SELECT to_regtype('vector') IS NULL") == "t"
    connection.close()

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from jointwatch.errors import InputError
from jointwatch_services.assets.tables import sites
from jointwatch_services.store import Store, engine, metadata, upsert
from tests.services.support import both_stores, every_store


@every_store
def test_migrations_make_the_tables_that_the_code_declares(store):
    with store.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_replicas_that_start_together_migrate_once(timescale_url):
    stores = [Store(timescale_url) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(Store.migrate, stores))
    with stores[0].read() as db:
        hypertables = db.scalars(text("SELECT hypertable_name FROM timescaledb_information.hypertables"))
        assert set(hypertables) == {"frames"}
    for store in stores:
        store.close()


def test_a_store_from_a_newer_version_is_refused(store):
    with store.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Jointwatch"):
        store.migrate()


@both_stores
def test_an_upsert_changes_only_the_columns_given(store):
    with store.write() as db:
        upsert(db, sites, {"name": "a", "description": "first", "external_id": "1"})
        upsert(db, sites, [{"name": "a", "description": "second"}, {"name": "b", "description": "new"}])
        upsert(db, sites, {"name": "b", "description": "ignored"}, update=())
        rows = db.execute(select(sites.c.name, sites.c.description, sites.c.external_id).order_by("name")).all()
    assert rows == [("a", "second", "1"), ("b", "new", None)]


@both_stores
def test_a_failed_write_leaves_nothing(store):
    def fail():
        with store.write() as db:
            upsert(db, sites, {"name": "a"})
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with store.read() as db:
        assert not db.execute(select(sites)).all()


@both_stores
def test_a_write_after_a_peek_is_still_a_transaction(store):
    with store.peek() as db:
        assert db.scalar(select(sites.c.name)) is None
    with suppress(RuntimeError), store.write() as db:
        upsert(db, sites, {"name": "north"})
        raise RuntimeError
    with store.peek() as db:
        assert db.scalar(select(sites.c.name)) is None


def test_connections_that_died_while_unused_are_replaced(timescale_url, monkeypatch):
    monkeypatch.setattr(engine, "_TRUSTED_S", 0)
    store, other = Store(timescale_url), Store(timescale_url)
    with store.peek() as db:
        backend = db.scalar(text("SELECT pg_backend_pid()"))
    with other.peek() as db:
        assert db.scalar(text("SELECT pg_terminate_backend(:backend, 10000)"), {"backend": backend})
    with store.peek() as db:
        assert db.scalar(text("SELECT pg_backend_pid()")) != backend
    store.close()
    other.close()


def test_a_wrong_url_is_refused_without_showing_its_password():
    for url in ("mysql://u:hunter2@db/x", "postgresql://u:hunter2@db:port/x"):
        with pytest.raises(InputError, match="JOINTWATCH_DATABASE_URL") as refusal:
            Store(url)
        assert "hunter2" not in str(refusal.value)

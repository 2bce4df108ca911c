"""The crash and standby fixtures do what the tests built on them assume."""

from helpers import Session, raises_sqlstate


def test_fresh_database_has_the_extension(db):
    assert "annpg" in db.column("SELECT extname FROM pg_extension")
    assert db.value("SHOW listen_addresses") == ""


def test_crash_goes_through_recovery(new_server):
    server = new_server()
    server.psql("CREATE TABLE logged AS SELECT 1; CREATE UNLOGGED TABLE unlogged AS SELECT 1")
    with Session(server) as session:
        session.execute("BEGIN; INSERT INTO logged VALUES (2)")
        server.crash()
    server.start()
    assert server.psql("TABLE logged") == "1"
    assert server.psql("TABLE unlogged") == ""


def test_restart_applies_settings(new_server):
    server = new_server({"shared_buffers": "16MB"})
    server.restart({"work_mem": "5MB"})
    assert server.psql("SHOW shared_buffers; SHOW work_mem").split() == ["16MB", "5MB"]


def test_standby_follows_and_is_promoted(new_server):
    primary = new_server()
    standby = new_server(standby_of=primary)
    primary.psql("CREATE TABLE t AS SELECT 1")
    standby.catch_up()
    with Session(standby) as session:
        assert session.column("TABLE t") == [1]
        with raises_sqlstate("25006"):
            session.execute("INSERT INTO t VALUES (2)")
        standby.promote()
        session.execute("INSERT INTO t VALUES (2)")
        assert session.column("TABLE t") == [1, 2]

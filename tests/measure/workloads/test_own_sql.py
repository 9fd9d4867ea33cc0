from pathlib import Path

import pytest

import spectrebench as sb
from spectrebench._measure.plan import load_plan
from spectrebench._measure.workloads.own_sql import SqlFile


def read(text, is_on_a_server=True):
    Path("own.sql").write_bytes(text.encode())
    return SqlFile.read(Path("own.sql"), is_on_a_server)


@pytest.mark.parametrize(
    "text", ["\\connect shop\n", "select 1; \\c shop", "\\c", "\\i other.sql", "\\!psql shop", "\\shell psql shop"]
)
def test_sql_that_leaves_its_database_is_refused(text):
    with pytest.raises(sb.SpectrebenchError, match="outside the database"):
        read(text, is_on_a_server=False)


@pytest.mark.parametrize("text", ["DROP  DATABASE shop;", "alter\nsystem set fsync = off;", "create role clerk;"])
def test_sql_that_changes_a_whole_server_runs_only_on_our_own(text):
    assert read(text, is_on_a_server=False).content == text.encode()
    with pytest.raises(sb.SpectrebenchError, match="outside the database"):
        read(text)


def test_ordinary_scripts_and_dumps_pass_however_they_were_saved():
    text = (
        "-- drop database shop\n\\set id 1\n\\if :id\nselect 1 as a \\gset\n\\endif\nCOPY t FROM stdin;\n\\c 1\n\\.\n"
    )
    assert read("\ufeff" + text.replace("\n", "\r\n")).content == text.encode()


def test_another_script_is_another_experiment():
    suite = {"tool": "pgbench", "workloads": [{"script": "own.sql"}]}
    plan = {"suites": [suite], "baseline": "off", "configs": {"off": {"cmdline": "nopti"}, "on": {}}}
    fingerprints = set()
    for text in ("select 1;", "select 2;"):
        read(text)
        fingerprints.add(load_plan(plan).fingerprint())
    assert len(fingerprints) == 2

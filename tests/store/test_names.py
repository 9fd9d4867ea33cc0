"""Names and checksums are part of format 1, as docs/reference/store.md describes it."""

import re
import zlib
from datetime import datetime, timedelta, timezone

import pytest

from spectrebench._store import checksum, names

NOON = datetime(2026, 1, 31, 14, 0, 5, tzinfo=timezone(timedelta(hours=2)))


def test_a_runs_id_is_its_time_in_utc_and_a_tag_that_tells_an_import():
    measured = names.run_id(NOON)
    assert re.fullmatch("20260131T120005Z-[0-9a-f]{12}", measured)
    for run, is_import in ((measured, False), (names.run_id(NOON, "a" * 16), True)):
        name = names.RunName.parse(names.run_file(run, "DB 1.example", None, "cdm6"))
        assert (name.run, name.is_import) == (run, is_import)
        assert (name.host, name.config, name.suite) == ("db-1-example", "none", "cdm6")


@pytest.mark.parametrize(("name", "slug"), [("../X/", "x"), ("日本", "none"), ("x" * 99, "x" * 40), (7, "7")])
def test_any_name_makes_a_safe_part_of_a_path(name, slug):
    assert names.slug(name) == slug


def test_raw_output_stays_in_its_runs_folder():
    assert names.raw_path("run", "../a.b.JSON") == "_raw/run/a-b.json"


def test_the_checksum_is_the_crc32_of_all_but_its_own_digits():
    label = checksum.PLACEHOLDER.encode()
    sealed = checksum.sealed(b"data " + label + b" more " + label + b" end")
    start = b"data " + label + b" more spectrebench-crc32:"
    assert sealed == start + b"%08x" % zlib.crc32(start + b" end") + b" end"
    assert checksum.is_intact(sealed) and checksum.is_intact(b"a file from before checksums")
    assert not checksum.is_intact(sealed + b".") and not checksum.is_intact(label)

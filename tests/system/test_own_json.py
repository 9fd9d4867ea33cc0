"""What `probe --json` saves, as it comes back from tickets and other tools."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from machines import machine

import spectrebench as sb

ZEN = replace(machine("zen3-6.12"), host="db1", smt=False)
SAVED = json.dumps(ZEN.to_dict(), indent=2)
PLACES = [(key,) for key in ZEN.to_dict()] + [("cpu", key) for key in ZEN.to_dict()["cpu"]]


def saved_with(place, value):
    content = json.loads(SAVED)
    *outer, key = place
    (content[outer[0]] if outer else content)[key] = value
    return f"{json.dumps(content)}\n"


def test_every_field_survives_our_own_json():
    more = {"host": "db1", "boot": "1", "governor": "g", "emulated": True, "process": {"a": "b"}, "firmware": "f"}
    state = replace(machine("skylake-6.1", meltdown=None), kernel_log=("a line",), **more)
    assert sb.probe(json.dumps(state.to_dict(), indent=1)) == state
    older = state.to_dict()
    assert set(older) == set(vars(state)) and older["vulnerabilities"]["retbleed"]["parts"] == ["IBRS"]
    del older["kernel_log"], older["cpu"]["bugs"]
    assert sb.probe(f"\n {json.dumps(older)}") == replace(state, kernel_log=(), cpu=replace(state.cpu, bugs=()))


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{SAVED}\n```\n",
        f"Welcome to db1 {{prod}}\n$ spectrebench probe --json\n{SAVED}\n$ ",
        saved_with(("cpu", "family"), str(ZEN.cpu.family)),
        saved_with(("smt",), "false"),
        saved_with(("from_a_later_release",), 1),
    ],
    ids=["in a fence", "under a prompt", "a number as text", "false as text", "a new key"],
)
def test_a_rewritten_file_gives_the_same_state(text):
    assert sb.probe(text) == ZEN


def test_a_registry_value_stays_as_windows_gave_it():
    values = {"FeatureSettingsOverride": "0x3", "FeatureSettingsOverrideMask": 3}
    assert sb.probe(saved_with(("registry",), values)).registry == values


@pytest.mark.parametrize(
    ("place", "value"),
    [(("cpu", "family"), "n/a"), (("cpu", "flags"), "pti pcid"), (("cmdline",), ["nopti"]), (("smt",), "maybe")],
)
def test_a_value_of_the_wrong_type_is_named(place, value):
    with pytest.raises(sb.SpectrebenchError, match=f"^The text is damaged: {'.'.join(place)}: Input should be"):
        sb.probe(saved_with(place, value))


@pytest.mark.parametrize("text", [f"{SAVED}\n{SAVED}", f"meltdown: Vulnerable\n{SAVED}"], ids=["after", "before"])
def test_a_second_state_is_refused(text):
    with pytest.raises(sb.SpectrebenchError, match="holds a second state"):
        sb.probe(text)


def test_a_line_that_only_reads_like_a_state_is_quoted():
    with pytest.raises(sb.SpectrebenchError, match=r"reads like one: 'Is db1 vulnerable\?'"):
        sb.probe(f"Hello,\nIs db1 vulnerable?\n{SAVED}")


@pytest.mark.parametrize("value", [None, True, 7, -1.5, "", "n/a", [], [1], {}, {"a": 1}], ids=repr)
def test_no_value_in_one_hosts_file_stops_an_inventory(value):
    Path("fleet").mkdir()
    Path("fleet/good.json").write_text(saved_with(("host",), "good"))
    for place in PLACES:
        Path("fleet", "-".join(place)).write_text(saved_with(place, value))
    found = sb.inventory("fleet", protect="user_user,guest_guest")
    assert found.table["host"].nunique() == len(PLACES) + 1 and f"Of {len(PLACES) + 1} hosts" in repr(found)
    assert "protected" in set(found.table.query("host == 'good'")["status"])

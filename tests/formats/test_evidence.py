"""A table's directions and configs are taken from evidence, and otherwise asked for."""

from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import spectrebench as sb
from spectrebench._formats.options import TableOptions
from spectrebench._formats.tables.questions import QuestionError, read_or_ask
from spectrebench._model.directions import direction_in_name
from spectrebench._model.errors import Option


def read(text, **options):
    Path("table.csv").write_text(text)
    return sb.read("table.csv", **options)


def refusal(text, **options):
    with pytest.raises(sb.SpectrebenchError) as raised:
        read(text, **options)
    return raised.value


@pytest.mark.parametrize(
    ("higher_is_better", "names"),
    [
        (False, ["latency", "Windows boot time", "startupTime", "time to first byte", "p99_lat", "build (seconds)"]),
        (True, ["throughput", "requests per second", "low latency ops", "Seq bandwidth"]),
        (None, ["Time Spy", "uptime", "real-time", "battery run time", "latency score", "error rate", "ops latency"]),
    ],
)
def test_a_name_is_evidence_only_where_its_words_agree(higher_is_better, names):
    assert {name: direction_in_name(name) for name in names} == dict.fromkeys(names, higher_is_better)


def test_the_error_names_every_row_that_needs_a_direction_and_no_other():
    rows = "".join(f"game {letter},10,11\n" for letter in "abcdefghij")
    said = str(refusal(f"Test,Before,After\nboot time,12,15\n{rows}"))
    assert all(f"'game {letter}'" in said for letter in "abcdefghij") and "boot time" not in said


@pytest.mark.parametrize("options", [{"higher_is_better": True}, {"unit": "MB/s"}], ids=str)
def test_no_option_reverses_a_latency(options):
    found = read("Test,Before,After\ncopy,900,450\nlatency,4,8\n", **options)
    assert sb.compare(found, "Before").table["ratio"].tolist() == pytest.approx([0.5, 0.5])


def test_a_parameter_that_reads_latency_is_evidence_too():
    rows = "off,web,speed,900\non,web,speed,450\noff,web,latency,4\non,web,latency,8\n"
    found = read(f"config,test,kind,value\n{rows}", higher_is_better=True)
    assert sb.compare(found, "off").table["ratio"].tolist() == pytest.approx([0.5, 0.5])


def test_a_flag_that_contradicts_every_row_is_refused_and_its_advice_works():
    text = "Test,Before,After\nidle time,4,8\n"
    assert '"(higher is better)" after its name' in str(refusal(text, higher_is_better=True))
    with pytest.raises(sb.SpectrebenchError, match="contradicts every test"):
        sb.compare("table.csv", "Before", higher_is_better=True)
    assert read(text.replace("time", "time (higher is better)"))["higher_is_better"].all()


def test_a_bare_frame_takes_its_direction_from_its_names():
    frame = pd.DataFrame({"config": ["a", "b"] * 2, "workload": ["latency"] * 2 + ["copy"] * 2, "value": [1, 2, 2, 1]})
    assert sb.compare(frame, "a", higher_is_better=True).table["ratio"].tolist() == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("heading", ["lower_is_better", "Lower is better"])
def test_a_column_may_say_that_lower_is_better(heading):
    found = read(f"config,test,{heading},value\na,one,True,1\na,two,False,2\n")
    assert found["higher_is_better"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("headings", "configs"),
    [
        ("before fast,after fast,before slow,after slow", ["before", "after"]),
        ("A pti off,A pti on,B pti off,B pti on", ["pti off", "pti on"]),
        ("native_copy_us,gvisor_copy_us,native_move_us,gvisor_move_us", ["native", "gvisor"]),
        ("a read,b read,a write,b write,c patched", None),
        ("pti off,pti on,retpoline off,retpoline on", None),
        ("4.14 unpatched,4.15 patched", None),
    ],
)
def test_a_heading_is_split_only_where_a_part_is_a_config(headings, configs):
    found = read(f"Test,{headings}\nCopy (s),{','.join(['1.5'] * len(headings.split(',')))}\n")
    assert found["config"].unique().tolist() == (configs or headings.split(","))


def test_headings_that_cross_with_no_evidence_are_asked_about_and_each_answer_works():
    text = "Test,Aster x,Aster y,Birch x,Birch y\nCopy (s),1.1,1.2,2.1,2.2\n"
    answers = [part.value for part in refusal(text).args if isinstance(part, Option)]
    assert answers == [["Aster", "Birch"], ["x", "y"], ["Aster x", "Aster y", "Birch x", "Birch y"]]
    for configs in answers:
        assert read(text, configs=configs)["config"].unique().tolist() == configs
    assert sb.compare("table.csv", "x").table["config"].tolist() == ["y", "y"]


def test_an_answer_that_fails_or_loses_a_row_is_not_offered():
    rows_under = {"value": [1, 2], "ignore": [1], "boot": None}

    def reader(options):
        if (rows := rows_under.get(options.columns.get("x"))) is None:
            raise QuestionError("x is unclear", [Option("column", f"x={role}") for role in rows_under])
        return SimpleNamespace(places=rows)

    with pytest.raises(QuestionError, match=r'^x is unclear\. Pass column="x=value"\.$'):
        read_or_ask(reader, TableOptions())


def test_a_typing_slip_is_refused_and_an_unknown_unit_in_a_whole_row_is_kept():
    assert "'743l'" in str(refusal("config,test,value\na,copy (s),741\nb,copy (s),743l\na,move (s),5\n"))
    found = read("Test,Before,After\ncopy (s),1,2\nmake,12 widgets,14 widgets\n", higher_is_better=True)
    assert set(found["unit"]) == {"s", "widgets"}


def test_a_unit_may_stand_in_full_width_brackets():
    assert read("Test,Before,After\nRead\uff08MB/s\uff09,5,4\n")["value"].tolist() == [5e6, 4e6]

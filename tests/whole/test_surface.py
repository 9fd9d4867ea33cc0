"""The public surface, and its documentation."""

import dataclasses
import doctest
import inspect
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer
from numpydoc.docscrape import NumpyDocString
from support import ROOT

import spectrebench as sb
from spectrebench._cli.app import make_app
from spectrebench._measure.workloads.registry import TOOL_OPTIONS

PINNED = ROOT / "tests" / "public-api.txt"


@pytest.fixture(autouse=True)
def temporary_files_stay_with_the_test(monkeypatch, tmp_path):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def described(name, thing):
    if inspect.ismodule(thing):
        return [line for member in thing.__all__ for line in described(f"{name}.{member}", getattr(thing, member))]
    if inspect.isfunction(thing):
        bare = [
            parameter.replace(annotation=parameter.empty) for parameter in inspect.signature(thing).parameters.values()
        ]
        return [f"{name}{inspect.Signature(bare)}"]
    if inspect.isclass(thing):
        fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        members = dict.fromkeys(fields) | {
            key: value for key, value in vars(thing).items() if key[0] != "_" and key not in fields
        }
        return [name, *(line for key, value in members.items() for line in described(f"{name}.{key}", value))]
    return [name]


def surface():
    result = sb.compare(sb.articles.load("akiba"), "unpatched")
    frames = {
        "table": result.table,
        "summary": result.summary,
        "differences": result.differences,
        "advice": result.advice(),
    }
    return [
        *described("sb", sb),
        *(f"sb.Comparison.{name}" for name in vars(result) if name[0] != "_"),
        *(f"columns of {name}: {' '.join(frame.columns)}" for name, frame in frames.items()),
        *(
            " ".join(
                ["spectrebench", name, *(word for one in command.params for word in one.opts + one.secondary_opts)]
            )
            for name, command in typer.main.get_command(make_app()).commands.items()
        ),
    ]


def test_the_public_surface_is_as_pinned():
    assert surface() == PINNED.read_text().splitlines()


def test_each_option_of_a_tool_is_an_argument_of_run_and_a_flag():
    flags = {one.name for one in typer.main.get_command(make_app()).commands["run"].params}
    assert len(TOOL_OPTIONS) == 7 and set(TOOL_OPTIONS) <= flags & set(inspect.signature(sb.run).parameters)


def public(name, thing):
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from public(f"{name}.{member}", getattr(thing, member))
    elif inspect.isfunction(thing):
        yield name, thing
    elif inspect.isclass(thing):
        yield from ((f"{name}.{key}", one) for key, one in vars(thing).items() if key[0] != "_" and callable(one))


PUBLIC = dict(public("sb", sb))


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_names_every_parameter_and_its_example_runs(name):
    function = PUBLIC[name]
    sections = NumpyDocString(inspect.getdoc(function))
    documented = [word.strip(" *") for entry in sections["Parameters"] for word in entry.name.split(",")]
    assert sorted(documented) == sorted(set(inspect.signature(function).parameters) - {"self"})
    assert sections["Returns"] or function.__annotations__["return"] is None
    run_the_example(name, function)


@pytest.mark.parametrize("name", [name for name in sb.__all__ if inspect.isclass(getattr(sb, name))])
def test_the_example_of_a_class_runs(name):
    run_the_example(name, getattr(sb, name))


def run_the_example(name, thing):
    """As it is pasted into a new notebook, in an empty folder. It must leave no store or other file of ours there."""
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {}, name, None, 0)
    report = []
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    plt.close("all")
    assert outcome.attempted and not outcome.failed, "".join(report)
    assert {path.name for path in Path().iterdir()} <= {"akiba.html", "temporary"}

"""The public surface, which every later release keeps, and its documentation."""

import dataclasses
import doctest
import inspect
import re
import shutil

import matplotlib.pyplot as plt
import pytest
import typer
from numpydoc.docscrape import NumpyDocString
from support import FIXTURES, ROOT

import spectrebench as sb
from spectrebench._cli.app import make_app

PINNED = ROOT / "tests" / "public-api.txt"
RELEASED = ROOT / "tests" / "released-api.txt"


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
            for name, command in typer.main.get_command(make_app(["run"])).commands.items()
        ),
    ]


def test_the_public_surface_is_as_pinned():
    assert surface() == PINNED.read_text().splitlines()


def parts(line):
    """What a line of the surface is about, and the arguments, columns or flags that it promises."""
    name = re.match(r"sb[\w.]*|columns of \w+|spectrebench \w+", line)[0]
    return name, re.findall(r"[\w-]+", re.sub(r"=(\([^)]*\)|[^,)]*)", "", line.removeprefix(name)))


def test_everything_released_is_still_there():
    now = dict(map(parts, surface()))
    tool_options = [word.removeprefix("--").replace("-", "_") for word in now["spectrebench run"]]
    now["sb.run"] += tool_options
    for name, promised in map(parts, RELEASED.read_text().splitlines()):
        assert set(promised) <= set(now[name]), name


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
    shutil.copy(FIXTURES / "crystaldiskmark-patched.txt", "patched.txt")
    example = doctest.DocTestParser().get_doctest(function.__doc__, {"sb": sb}, name, None, 0)
    report = []
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    plt.close("all")
    assert outcome.attempted and not outcome.failed, "".join(report)

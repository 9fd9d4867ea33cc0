"""The public surface, which every later release keeps, and the order of the layers."""

import ast
import dataclasses
import inspect

import typer
from support import ROOT

import spectrebench as sb
from spectrebench._cli import app

PINNED = ROOT / "tests" / "public-api.txt"
LAYERS = [
    "__main__ _cli",
    "_report",
    "plots articles",
    "_experiment",
    "_comparison",
    "_workloads",
    "_targets",
    "_formats",
    "_stats",
    "_store",
    "_system",
    "_schema _frames _completion _errors _text _units _display _toml _bundled _storage_names",
]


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
            for name, command in typer.main.get_command(app).commands.items()
        ),
    ]


def test_the_public_surface_is_as_pinned():
    assert surface() == PINNED.read_text().splitlines()


def test_imports_point_only_down():
    depth = {part: number for number, layer in enumerate(LAYERS) for part in layer.split()}
    upward = []
    for file in (ROOT / "spectrebench").rglob("*.py"):
        part = file.relative_to(ROOT / "spectrebench").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text())) if part != "__init__" else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("spectrebench."):
                imported = node.module.split(".")[1]
                upward += [(part, imported)] * (depth[imported] < depth[part])
    assert upward == [("_comparison", "plots")]  # Comparison.plot(), which imports when it is called

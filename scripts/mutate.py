"""Put one small fault at a time into a module, with mutmut, and count how many its quick tests notice.

`make mutate MODULE=_stats/contrast.py` takes one module, and `MODULE=_stats` each module of a folder.
`SAMPLE=200` tries that many faults, drawn at random but the same each time.
`AGAIN=yes` tries only the faults that went unnoticed last time, which is enough while only tests have changed.
"""

import argparse
import ast
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import tomli_w

ROOT = Path(__file__).parent.parent
GOAL = 0.9
_WIRING = "tests/whole/test_wiring.py"
#: The code whose faults users cannot see, with the tests of its subject.
TESTS_OF = {
    "_stats": ["tests/stats"],
    "_system": ["tests/system"],
    "_store": ["tests/store"],
    "_formats": ["tests/formats", "tests/import/test_cases.py", "tests/measure/workloads/test_fio.py"],
    "_compare/judging/gate.py": ["tests/compare/judging/test_gate.py"],
    "_compare/causes/shares.py": ["tests/compare/causes/test_shares.py"],
    "_compare/forms": ["tests/compare/forms", "tests/compare/answer", _WIRING],
    "_measure/boot": ["tests/measure/boot"],
    "_measure/workloads": ["tests/measure/workloads", "tests/targets/test_windows.py"],
    "_measure": ["tests/measure", _WIRING],
    "_history": ["tests/history"],
    "_recommend": ["tests/recommend"],
}
# These drive QEMU and decide nothing. A fault in them stops a guest, which the slow tests see.
_NO_DECISIONS = [
    "spectrebench/_measure/boot/qemu.py",
    "spectrebench/_measure/boot/guest.py",
    "spectrebench/_measure/boot/initramfs.py",
]
_PROSE = re.compile(r"[a-z]+,? [a-z]+,? [a-z]+")
# mutmut's codes for a test that failed, a crash, and a run that never ended.
_NOTICED = {1, 3, 24, -24, 36, 152, 255, -9, -11}


class WithoutDecorators(ast.NodeTransformer):
    """mutmut leaves decorated functions alone, so each decorator becomes an assignment after its function."""

    def visit_FunctionDef(self, node):
        names = [ast.unparse(decorator) for decorator in node.decorator_list]
        if names in (["staticmethod"], ["classmethod"]) or any("validator" in name for name in names):
            return node
        node.decorator_list = []
        # A cache would answer for the faulty function with what the sound one gave.
        kept = [name for name in reversed(names) if not name.startswith("lru_cache")]
        return [node, *(ast.parse(f"{node.name} = {name}({node.name})").body[0] for name in kept)]


class WithoutWording(ast.NodeTransformer):
    """Blanks the text of errors and warnings, and any string with three plain words in a row."""

    def visit_Call(self, node):
        if re.search(r"(Error|^warn|\.say)$", ast.unparse(node.func)):
            return ast.Call(node.func, [], [])
        return self.generic_visit(node)

    def visit_Constant(self, node):
        return ast.Constant("") if isinstance(node.value, str) and _PROSE.search(node.value) else node


@dataclass(frozen=True)
class Mutant:
    name: str
    module: str
    #: One of noticed, unnoticed, wording and untried.
    outcome: str
    change: str


def prepare(folder, module, tests):
    """Copy the project into `folder`, with settings for mutmut."""
    for name in ("spectrebench", "tests", "benchmarks", "data", "notebooks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    chosen = folder / "spectrebench" / module
    for file in chosen.rglob("*.py") if chosen.is_dir() else [chosen]:
        file.write_text(ast.unparse(WithoutDecorators().visit(ast.parse(file.read_text()))))
    settings = {
        "source_paths": ["spectrebench"],
        "only_mutate": [f"spectrebench/{module}{'/*' if chosen.is_dir() else ''}"],
        "do_not_mutate": _NO_DECISIONS,
        "also_copy": ["benchmarks", "data", "notebooks"],
        "pytest_add_cli_args_test_selection": tests,
        "pytest_add_cli_args": ["-m", "not slow and not broad", "-p", "no:cacheprovider"],
        # One change for each string is enough.
        "disable_mutation_types": ["string.lower", "string.upper"],
        "timeout_multiplier": 4.0,
        "timeout_constant": 2.0,
        "use_git_change_detection": False,
    }
    project = (ROOT / "pyproject.toml").read_text()
    (folder / "pyproject.toml").write_text(f"{project}\n{tomli_w.dumps({'tool': {'mutmut': settings}})}")


def read_mutants(folder):
    for results in sorted((folder / "mutants").rglob("*.py.meta")):
        source = results.with_suffix("")
        functions = {node.name: node for node in ast.walk(ast.parse(source.read_text())) if hasattr(node, "name")}
        for name, code in json.loads(results.read_text())["exit_code_by_key"].items():
            function = name.rpartition(".")[2]
            pair = [_text_of(functions[one]) for one in (re.sub(r"\d+$", "orig", function), function)]
            sound, faulty = (ast.dump(WithoutWording().visit(ast.parse(text))) for text in pair)
            outcome = "wording" if sound == faulty else _outcome(code)
            yield Mutant(name, str(source.relative_to(folder / "mutants/spectrebench")), outcome, _change(*pair))


def _outcome(exit_code):
    if exit_code is None:
        return "untried"
    return "noticed" if exit_code in _NOTICED else "unnoticed"


def _text_of(function):
    return ast.unparse(function).replace(function.name, "function", 1)


def _change(sound, faulty):
    """The first place at which two texts differ, with some of what surrounds it."""
    same = len(list(takewhile(bool, map(str.__eq__, sound, faulty))))
    start = max(same - 40, sound.rfind("\n", 0, same) + 1)
    return "  ->  ".join(text[start : same + 40].partition("\n")[0].strip() for text in (sound, faulty))


def report(mutants):
    """Print each unnoticed fault and each module's score, and return the share of all that was noticed."""
    for mutant in mutants:
        if mutant.outcome == "unnoticed":
            print(f"{mutant.name.removeprefix('spectrebench.')}: {mutant.change}")
    for module in [*dict.fromkeys(mutant.module for mutant in mutants), "all"]:
        counts = Counter(mutant.outcome for mutant in mutants if module in (mutant.module, "all"))
        if not (faults := counts["noticed"] + counts["unnoticed"]):
            continue
        share = counts["noticed"] / faults
        rest = f"{counts['untried']} were not tried, and {counts['wording']} only change a wording"
        print(f"{module}: {counts['noticed']} of {faults} noticed ({share:.1%}). {rest}.")
    return share


def run_mutmut(folder, names):
    """Try the faults of these names, or all. Returns whether mutmut ended well.

    A fault in a driver can aim a real `rm` or `kill` at the wrong thing. So the tests get a read-only system, with
    processes and a network of their own.
    """
    (folder / "tmp").mkdir(exist_ok=True)
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", folder / "tmp", "/tmp"]
    sandbox += ["--ro-bind", ROOT, ROOT, "--bind", folder, folder]
    sandbox += [
        "--unshare-pid",
        "--unshare-net",
        "--die-with-parent",
        "--cap-drop",
        "ALL",
        "--cap-add",
        "CAP_DAC_OVERRIDE",
    ]
    command = [*sandbox, Path(sys.executable).with_name("mutmut"), "run", *names]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TMPDIR": "/tmp"}
    environment["PATH"] += f":{ROOT}/.cache/bin"
    with (folder / "log").open("a") as log:
        return not subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log).returncode


def drawn_sample(folder, size):
    run_mutmut(folder, ["no such fault"])  # mutmut writes out all the faults before it finds that none has this name
    names = [mutant.name for mutant in read_mutants(folder) if mutant.outcome == "untried"]
    if not names:
        sys.exit(f"mutmut failed. Its output is in {folder / 'log'}.")
    return random.Random(2018).sample(names, min(size, len(names)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", help=f"A module or a folder in: {', '.join(TESTS_OF)}.")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--sample", type=int)
    arguments = parser.parse_args()
    module = arguments.module.removeprefix("spectrebench/").rstrip("/")
    parts = [part for part in TESTS_OF if Path(module).is_relative_to(part)]
    if not parts or ".." in module or not (ROOT / "spectrebench" / module).exists():
        parser.error(f"Name a module or a folder in: {', '.join(TESTS_OF)}.")

    folder = ROOT / ".cache" / "mutants" / module.replace("/", ".")
    chosen = [mutant.name for mutant in read_mutants(folder) if mutant.outcome == "unnoticed"] * arguments.again
    if chosen:
        (folder / "mutants/mutmut-stats.json").unlink(missing_ok=True)  # which test reaches what has changed
    else:
        shutil.rmtree(folder, ignore_errors=True)
    prepare(folder, module, TESTS_OF[parts[0]])
    if arguments.sample and not chosen:
        chosen = drawn_sample(folder, arguments.sample)
    if not run_mutmut(folder, chosen):
        sys.exit(f"mutmut failed. Its output is in {folder / 'log'}.")
    sys.exit(report(list(read_mutants(folder))) < GOAL)


if __name__ == "__main__":
    main()

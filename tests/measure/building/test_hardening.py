"""`cost --build`, with real compilers."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from support import FIXTURES

import spectrebench as sb
from spectrebench._measure.building import sampling, workplace
from spectrebench._measure.compiler_design import find_compiler
from spectrebench._system.compilers import PRESETS
from spectrebench._targets.local import LocalTarget

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="thunks are for x86")
CASES = tomllib.loads((FIXTURES / "builds" / "cases.toml").read_text())
# Without a private mount, these end in an error that names the cause.
REFUSED = {
    "found-on-path": r"no verdict, since the command ran /\S+/project/bench, and not the bench that was built",
    "shared-library": r"no verdict, since the command ran /\S+/project/libhot.so, and not the libhot.so",
    "absolute-prefix": "is named by config.mk",
}
QUICKLY = {"only": "retpolines", "seconds": 0.1}


@pytest.fixture(autouse=True)
def project(monkeypatch):
    monkeypatch.delenv("CFLAGS", raising=False)
    shutil.copytree(FIXTURES / "builds" / "plain", "project")
    monkeypatch.chdir("project")
    monkeypatch.setenv("PWD", str(Path.cwd()))


@pytest.fixture
def no_mounts(monkeypatch):
    monkeypatch.setattr(workplace, "can_mount", lambda *_: False)


def contents():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}


def share_in(result):
    return int(re.search(r"(\d+)% of its time is in code that was rebuilt", result.sentence)[1])


@pytest.mark.parametrize("mounts", [True, False], ids=["mounted", "apart"])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == "own-cflags-below" else pytest.mark.slow) for name in CASES]
)
def test_a_case(name, mounts, request, monkeypatch):
    case = CASES[name]
    if not mounts:
        request.getfixturevalue("no_mounts")
    elif not workplace.can_mount(LocalTarget(), Path.cwd(), Path.cwd()):
        pytest.skip("this system allows no private mount")
    for path in Path().iterdir():
        path.unlink()
    shutil.copytree(FIXTURES / "builds" / case.get("project", name), ".", dirs_exist_ok=True)
    subprocess.run(case.get("first", "true"), shell=True, check=True, capture_output=True)
    if variable := case.get("environment"):
        monkeypatch.setenv(*os.path.expandvars(variable).split("="))
    command, _, build, *redirection = shlex.split(case["cost"])
    options, before = {**QUICKLY, "build": build, "input": redirection[1] if redirection else None}, contents()
    if name in REFUSED and not mounts:
        with pytest.raises(sb.SpectrebenchError, match=REFUSED[name]):
            sb.cost(command, **options)
    else:
        result = sb.cost(command, **options)
        assert result.summary["ratio"].item() < 0.7 and "another layout" in result.sentence
        assert share_in(result) > (5 if name == "calls-into-libc" else 80)
        assert any("turned off on all sides" in text for text in result.warnings) == (name == "adds-branch-protection")
    assert contents() == before


def test_an_object_with_no_source_is_not_counted_as_rebuilt():
    subprocess.run("cc -O2 -ffunction-sections -c hot.c && rm hot.c", shell=True, check=True)
    result = sb.cost("./bench", build="make", **QUICKLY)
    assert share_in(result) < 15 and "most is in a part of bench that the flags did not reach" in result.sentence


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "place"), [("memset(big, n, sizeof big)", "libc"), ("read(zero, big, sizeof big)", "the kernel")]
)
def test_a_program_that_lives_elsewhere_gets_its_verdict_with_the_share(work, place):
    Path("hot.c").write_text(
        "#include <fcntl.h>\n#include <string.h>\n#include <unistd.h>\nchar big[1 << 20];\n"
        f'long hot(long n) {{ int zero = open("/dev/zero", 0); for (n = 500; n; n--) {work}; return 0; }}'
    )
    result = sb.cost("./bench", build="make", **QUICKLY)
    assert re.search(rf"Only \d+% of its time is in code that was rebuilt; most is in {place}\.", result.sentence)


@pytest.mark.parametrize(
    ("command", "build", "named"),
    [
        ("head -c 50M /dev/zero | sha256sum", "make", r"It ran .*sha256sum.*Run what it made: bench\.$"),
        ("./bench", "make CC=/usr/bin/gcc", r"It ran /\S+/bench.*compiler on PATH or in CC"),
    ],
)
def test_a_command_that_runs_nothing_of_ours_gets_no_verdict(command, build, named):
    with pytest.raises(sb.SpectrebenchError, match=f"no verdict, since the command ran nothing.*{named}"):
        sb.cost(command, build=build, **QUICKLY)


@pytest.mark.slow
def test_where_sampling_is_not_allowed_the_files_are_still_checked(monkeypatch, no_mounts):
    def refused(_):
        raise PermissionError

    monkeypatch.setattr(sampling, "_registers_once_stopped", refused)
    assert "for what share of its time is unknown" in sb.cost("./bench", build="make", **QUICKLY).sentence
    subprocess.run(["make", "-s"], check=True)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    with pytest.raises(sb.SpectrebenchError, match=REFUSED["found-on-path"]):
        sb.cost("bench", build="make", **QUICKLY)


def test_a_build_that_reaches_the_folder_by_another_way_is_found_out_but_our_own_store_is_not(no_mounts, monkeypatch):
    monkeypatch.setenv("TOP", str(Path.cwd()))
    with pytest.raises(sb.SpectrebenchError, match=r"changed files in your own folder: bench\. "):
        sb.cost("./bench", build='make && cp bench "$TOP"', store="kept", **QUICKLY)


@pytest.mark.parametrize(
    "build",
    [
        "make",
        pytest.param("make && strip bench", marks=pytest.mark.slow),
        pytest.param("make CFLAGS='-O2 -Wl,--gc-sections -fuse-ld=gold'", marks=pytest.mark.slow),
        pytest.param("clang -O2 -Werror -c hot.c && clang -O2 hot.o main.c -o bench", marks=pytest.mark.slow),
    ],
)
def test_each_block_has_its_own_layout_in_which_the_functions_move_apart(build, tmp_path):
    Path("main.c").write_text(
        "#include <stdio.h>\nlong hot(long); extern long (*volatile step)(long);\n"
        'int main(void) { hot(3000000); printf("%ld %ld\\n", (long)step % 4096, (long)step - (long)hot); }'
    )
    sb.cost(f"./bench >> {tmp_path}/places", build=build, **QUICKLY)
    places = {tuple(line.split()) for line in (tmp_path / "places").read_text().splitlines()}
    assert len(places) >= 6 and len({distance for _, distance in places}) >= 4


@pytest.mark.slow
def test_any_flags_can_be_measured_and_those_that_change_nothing_or_fail_are_left_out(cli):
    Path("hot.c").write_text(f"#ifdef BROKEN\n#error\n#endif\n{Path('hot.c').read_text()}")
    flags = ["--flags", "guard=-fstack-protector-all", "--flags", "same=-DUNUSED", "--flags", "broken=-DBROKEN"]
    ended = cli("cost", "./bench", "--build", "make", *flags, "--seconds", "0.1", "--format", "json")
    assert [row["config"] for row in json.loads(ended.out)["summary"]] == ["guard"]
    assert "changed nothing in this program: same" in ended.err and "cannot be built: broken" in ended.err


@pytest.mark.slow
def test_go_is_rebuilt_and_laid_out_anew():
    Path("go.mod").write_text("module bench\n")
    for path in Path().glob("*.c"):
        path.unlink()
    Path("main.go").write_text(
        "package main\nvar step = func(x int) int { return x + 3 }\n"
        "func main() { x := 0; for i := 0; i < 15e7; i++ { x = step(x) } }"
    )
    result = sb.cost("./bench", build="go build", seconds=0.1)
    assert result.summary["config"].item() == "spectre-all" and share_in(result) > 70


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": "retpoline"}, "no preset 'retpoline'.*retpolines"),
        ({"flags": "-O3"}, "NAME=FLAGS"),
        ({"flags": {"plain": "-O3"}}, "NAME=FLAGS"),
        ({"flags": "odd=-fno-such-flag"}, "rejects the flags of odd"),
        ({"only": "load-hardening", "compiler": "gcc"}, "gcc accepts none of load-hardening"),
    ],
)
def test_a_bad_choice_of_flags_is_refused(options, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.cost("./bench", build="make", **options)


def test_what_would_reach_the_users_folder_or_fill_the_disk_is_refused(no_mounts):
    with pytest.raises(sb.SpectrebenchError, match=r"named by the command.*Use a relative path"):
        sb.cost("./bench", build=f"make -C {Path.cwd()}")
    Path("CMakeCache.txt").touch()
    with pytest.raises(sb.SpectrebenchError, match="ties a build to it"):
        sb.cost("./bench", build="make")
    os.truncate(Path("CMakeCache.txt").rename("huge"), 2**31)
    with pytest.raises(sb.SpectrebenchError, match="too large to copy"):
        sb.cost("./bench", build="make")


def disassembled(preset, *more):
    compiler = find_compiler(LocalTarget(), "gcc")
    flags = f"{compiler.plain_flags} {compiler.presets([preset])[preset]}".split()
    Path("calls.c").write_text("long labs(long); long f(long (**g)(long)) { return labs((*g)(1)) + 1; }")
    subprocess.run(
        ["gcc", "-O2", "-fno-builtin", "-fPIC", "-shared", "-nostdlib", *flags, *more, "calls.c"], check=True
    )
    return subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", "a.out"], text=True)


def test_each_preset_is_in_the_binary_as_its_manual_says():
    assert not re.search(r"(call|jmp) +\*|@plt", disassembled("retpolines"))
    fenced = disassembled("lvi-fences")
    assert fenced.count("call   *%") == 2 and not re.search(r"\*[^%]", fenced) and "lfence" in fenced
    disassembled("branch-protection")
    assert "IBT, SHSTK" in subprocess.check_output(["readelf", "-n", "a.out"], text=True)


@pytest.mark.parametrize("preset", PRESETS[:2], ids=lambda preset: preset.name)
def test_the_thunks_of_a_32_bit_build_are_recognised(preset):
    disassembled(preset.name, "-m32")
    assert re.search(preset.trace.encode(), Path("a.out").read_bytes(), re.DOTALL)

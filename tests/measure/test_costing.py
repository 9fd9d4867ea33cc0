"""`cost`, on real commands and real compilers."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import needs_a_switch

import spectrebench as sb
from spectrebench._measure import compiler_design, costing
from spectrebench._system import compilers
from spectrebench._targets.local import LocalTarget

BUSY = "perl -e '1 for 1 .. 300000'"
CALLS = """
static long next(long x) { return x + 1; }
int main(void) {
    long (*volatile step)(long) = next, x = 0;
    for (long i = 0; i < 1000000; i++) x = step(x);
    return x == 0;
}"""
on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="thunks are for x86")


@pytest.fixture
def project(monkeypatch):
    """A folder that was built before. Two presets are enough, and keep the tests quick."""
    monkeypatch.setattr(compiler_design, "PRESETS", compilers.PRESETS[:2])
    monkeypatch.delenv("CFLAGS", raising=False)
    Path("project").mkdir()
    monkeypatch.chdir("project")
    Path("bench.c").write_text(CALLS)
    Path("Makefile").write_text("CFLAGS += -g\nbench: bench.c\n")
    assert os.system("make -s") == 0


def contents():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}


@needs_a_switch
def test_it_runs_in_the_users_folder_and_environment_under_each_switch(monkeypatch):
    monkeypatch.setenv("MINE", "my words")
    result = sb.cost('echo "$MINE $(grep Store_Bypass /proc/self/status)" >> seen; sleep 0.01', seconds=0.1)
    seen = set(Path("seen").read_text().splitlines())
    assert seen == {f"my words Speculation_Store_Bypass:\tthread {state}" for state in ("vulnerable", "mitigated")}
    row = result.table.query("primary and config == 'store_bypass'").iloc[0]
    assert (result.baseline, row["metric"], row["n_config"]) == ("unprotected", "duration", 3)
    assert list(Path().iterdir()) == [Path("seen")]


@needs_a_switch
def test_it_stops_at_the_first_look_that_decides_and_keeps_a_store_if_asked(cli):
    slower_if_protected = "grep -q 'Bypass:.*mitigated' /proc/self/status && n=9; perl -e \"1 for 1 .. ${n:-1}00000\""
    ended = cli("cost", slower_if_protected, "--together", "--seconds", "8", "--store", "kept", "--format", "json")
    assert ended.code == 0, ended.err
    (row,) = json.loads(ended.out)["table"]
    assert (row["verdict"], row["metric"], row["n_config"]) == ("slower", "cpu_time", 6)
    assert sb.compare("kept", "unprotected").table["ci_low"].item() == pytest.approx(row["ci_low"])


@pytest.mark.slow
@needs_a_switch
def test_together_is_suggested_for_one_busy_thread_and_refused_for_other_work(cli):
    assert "--together is more precise" in cli("cost", BUSY, "--seconds", "0.1", "--margin", "0.0001").err
    assert "--together" not in cli("cost", "sleep 0.05", "--seconds", "0.1").err
    assert "since it waits for" in cli("cost", "sleep 0.2", "--together").err
    assert (
        "threads at once"
        in cli("cost", f"{BUSY.replace('3', '30')} & {BUSY.replace('3', '30')}; wait", "--together").err
    )


@needs_a_switch
def test_a_failing_command_gives_its_status_and_its_last_lines(cli):
    ended = cli("cost", "seq 500; echo no such table >&2; exit 7")
    assert ended.code == 2 and "status 7" in ended.err and "no such table" in ended.err and "\n100\n" not in ended.err


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ("not vulnerable", r"no per-process mitigation switch.*--build make"),
        ("thread force mitigated", "For store_bypass, the protection is forced on"),
    ],
)
def test_a_machine_without_a_switch_says_why(monkeypatch, reading, message):
    state = sb.probe()
    state.process.clear()
    state.process["store_bypass"] = reading
    monkeypatch.setattr(LocalTarget, "probe", lambda _: state)
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.cost("true")


@on_x86
def test_each_preset_gets_a_clean_build_and_the_users_folder_is_untouched(project):
    before = contents()
    result = sb.cost("./bench && echo >> log", build="make", seconds=0.1)
    assert sorted(result.summary["config"]) == ["retpolines", "return-thunks"] and result.baseline == "plain"
    assert any("Libraries that were not rebuilt" in warning for warning in result.warnings)
    assert contents() == before


@on_x86
def test_a_makefile_that_ignores_the_flags_is_found_out_even_with_debug_paths(project):
    Path("Makefile").write_text("CFLAGS = -O2 -g\nLDFLAGS =\nbench: bench.c\n")
    with pytest.raises(sb.SpectrebenchError, match=r"plain and retpolines built the same bytes.*write \+="):
        sb.cost("./bench", build="make")


@on_x86
def test_other_bytes_without_the_presets_code_are_no_proof(project):
    Path("bench.c").write_text(f"const char *flags = FLAGS;{CALLS}")
    with pytest.raises(sb.SpectrebenchError, match="shows no more sign of retpolines"):
        sb.cost("./bench", build="""cc -O2 -DFLAGS="\\"$CFLAGS\\"" -o bench bench.c""")


@pytest.mark.slow
@on_x86
def test_a_preset_that_finds_nothing_to_change_is_left_out(project):
    Path("bench.c").write_text("int main(void) { return 0; }")
    with pytest.warns(sb.SpectrebenchWarning, match="changed nothing in this program: retpolines"):
        assert sb.cost("./bench", build="make", seconds=0.1).summary["config"].tolist() == ["return-thunks"]


def test_what_would_reach_the_users_folder_or_fill_the_disk_is_refused(project, monkeypatch):
    monkeypatch.setattr(costing, "_measure", None)
    with pytest.raises(sb.SpectrebenchError, match="Use a relative path"):
        sb.cost("./bench", build=f"make -C {Path.cwd()}")
    Path("CMakeCache.txt").touch()
    with pytest.raises(sb.SpectrebenchError, match="ties a build to it"):
        sb.cost("./bench", build="make")
    os.truncate(Path("CMakeCache.txt").rename("huge"), 2**31)
    with pytest.raises(sb.SpectrebenchError, match="too large to copy"):
        sb.cost("./bench", build="make")


@pytest.mark.slow
@on_x86
@pytest.mark.parametrize(
    ("compiler", "presets"),
    [
        ("gcc", {"retpolines", "return-thunks", "straight-line", "branch-protection", "lvi-fences"}),
        ("clang", {"retpolines", "branch-protection", "load-hardening", "lvi-fences"}),
        ("go", {"spectre-all"}),
    ],
)
def test_every_preset_of_a_real_compiler_shows_in_its_binary(compiler, presets):
    assert shutil.which(compiler)
    text = sb.write_plan("compiler", compiler=compiler, together=True)
    Path("plan.toml").write_text(text.replace("blocks = 8", "blocks = 2\nquick = true"))
    measured = set(sb.experiment("plan.toml").comparison.summary["config"])
    assert measured >= presets and all(f"# {name} guards against" in text for name in measured)

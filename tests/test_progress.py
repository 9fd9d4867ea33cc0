from types import SimpleNamespace

import pytest

from spectrebench._measuring import progress as module


def test_a_long_preparation_counts_once_a_step_and_does_not_set_the_pace(monkeypatch, capsys):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with module.Progress(show=True) as progress:
        progress.expect(100, steps=4)
        with progress.preparing("pgbench"):
            clock.now += 300
        clock.now += 2  # a guessed second really takes two
        progress.advance(1)
        progress.begin("next")
    assert "about 18 min left" in capsys.readouterr().err  # 99 x 2 s, and 3 x 300 s


@pytest.mark.parametrize(
    ("revision", "status"), [(20, "8% done, about 4 min left"), (-80, "50% done, about 20 s left")]
)
def test_more_or_less_work_than_planned_does_not_set_the_pace(monkeypatch, capsys, revision, status):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with module.Progress(show=True) as progress:
        progress.expect(100)
        progress.revise(revision)
        clock.now += 10
        progress.begin("first")
        clock.now += 10
        progress.advance(10)
        progress.begin("second")
    assert capsys.readouterr().err.splitlines() == ["starting: first", f"{status}: second"]

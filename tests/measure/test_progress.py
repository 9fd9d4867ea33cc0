from types import SimpleNamespace

from spectrebench._measure import progress as module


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


def test_work_that_a_resumed_run_skips_does_not_set_the_pace(monkeypatch, capsys):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with module.Progress(show=True) as progress:
        progress.expect(100)
        progress.skip(80)
        clock.now += 20
        progress.advance(10)
        progress.begin("next")
    assert capsys.readouterr().err == "50% done, about 20 s left: next\n"


def test_the_first_round_corrects_the_guess_once(monkeypatch, capsys):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with module.Progress(show=True) as progress:
        progress.expect(60)
        for _ in range(2):
            clock.now += 30  # five times the guess
            progress.advance(6)
            progress.end_step()
    assert capsys.readouterr().err == "At the pace of this first round: 10% done, about 4 min left.\n"

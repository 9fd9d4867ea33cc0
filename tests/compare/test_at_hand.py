"""What a user meets first in a notebook of their own."""

import inspect
import io
import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from studies import simulate

import spectrebench as sb

EXTRA = {"shares": ({"patched": {"pti": 1}, "unpatched": {"pti": 0}},)}
EXTRA["interaction"] = EXTRA["shares"]


@pytest.fixture(autouse=True)
def closing():
    yield
    plt.close("all")


def drawn(chart):
    if isinstance(chart, pd.DataFrame):
        return chart.to_csv()
    return [text.get_text() for text in chart.figure.findobj(plt.Text)]


@pytest.fixture(scope="module")
def sources():
    store = sb.articles.example_store("review")
    return store, sb.load(store), sb.compare(store, "unpatched")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in sb.plots.__all__ if name not in ("entry_rate", "interaction")])
def test_a_chart_is_the_same_from_a_store_measurements_or_a_comparison(name, sources):
    first, *others = (drawn(getattr(sb.plots, name)(source, *EXTRA.get(name, ()))) for source in sources)
    assert len(first) > 5 and others == [first, first]


@pytest.mark.parametrize("name", [*sb.plots.__all__, "report"])
def test_whatever_else_is_given_gets_an_error_that_says_what_to_pass(name):
    function = sb.report if name == "report" else getattr(sb.plots, name)
    for wrong, message in (
        (None, "a store's path, measurements or"),
        (pd.DataFrame({"ratio": [1]}), "lack the column"),
    ):
        with pytest.raises(sb.SpectrebenchError, match=message):
            function(wrong)
    assert name == "history" or "baseline" in inspect.signature(function).parameters


@pytest.mark.parametrize("function", [sb.plots.relative, sb.plots.before_after, sb.report])
def test_a_baseline_that_cannot_be_known_is_asked_for_in_python_that_works(rng, function):
    runs = simulate(rng, {"red": 1, "blue": 0.5}, 3)
    with pytest.raises(sb.SpectrebenchError, match="The configs are blue, red") as raised:
        function(runs)
    assert eval(f"function(runs, {re.search(r'baseline=.blue.', str(raised.value))[0]})") is not None


def test_a_comparison_keeps_its_labels_and_settings_also_against_another_baseline(rng):
    result = sb.compare(simulate(rng, {"a": 1, "b": 0.5}, 3), "a", margin=0.9, label={"a": "Old", "b": "New"})
    assert {"Old", "New"} <= set(drawn(sb.plots.bars(result)))
    row = sb.plots.before_after(result, baseline="b").iloc[0]
    assert (row["config"], row["change"][0], row["verdict"]) == ("Old", "+", "faster")
    assert sb.plots.before_after(result, baseline="a")["verdict"].eq("equivalent").all()


def test_what_pandas_shows_of_a_frame_holds_what_people_read(sources):
    def shown(frame):
        with pd.option_context("display.max_columns", 20):  # as in Jupyter
            return set(re.findall(r"<th>(\w+)</th>", frame._repr_html_()))

    _, runs, result = sources
    change = {"config", "ratio", "ci_low", "ci_high", "verdict", "host", "device", "emulated"}
    assert shown(result.table) >= change | {"workload", "metric", "value_baseline", "value_config", "unit"}
    assert shown(result.summary) >= change | {"worst_workload"}
    assert shown(runs) >= {"config", "workload", "value", "unit", "host", "device", "boot"}
    assert set(result.table) == set(pd.read_csv(io.StringIO(result.to_csv()))) and type(result.table) is pd.DataFrame


def test_a_results_own_display_has_plain_names_no_empty_column_and_python_to_paste():
    shown = sb.compare(sb.articles.load("computerbase"), "unpatched")._repr_html_()
    assert "Random read 4 KiB, Q32 T1" in shown and "-37.7%" in shown and "95% interval" not in shown
    assert "<code>print(sb.write_plan(&quot;on-off&quot;))</code>" in shown and "spectrebench plan" not in shown


def test_an_error_or_a_warning_speaks_python_to_python_and_flags_to_the_shell(cli, sources):
    with pytest.raises(sb.SpectrebenchError, match=r"`sb.list_runs\(\)` lists them"):
        sb.remove_run("absent", sources[0])
    assert "`spectrebench runs` lists them" in cli("remove", "absent", "--store", sources[0]).err
    file = next(sources[0].glob("_raw/*/*.json"))
    with pytest.warns(sb.SpectrebenchWarning, match="^decimal= had no effect"):
        sb.read(file, config="a", decimal=",")
    assert "--decimal had no effect" in cli("import", file, "--config", "a", "--decimal", ",").err
    with pytest.raises(sb.SpectrebenchError, match='protect="user_kernel,user_user"'):
        sb.recommend()

"""Every figure of a known study arrives under its own host, config, test and metric, in each form and each chart."""

import io
import itertools
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from known_study import BASELINE, BLOCKS, CONFIGS, HOSTS, METRICS, REPEATS, TESTS, KnownStudy, factors_of
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer

import spectrebench as sb
from spectrebench._model.labels import ENTRY_RATES

pytestmark = pytest.mark.xdist_group("wiring")
OTHERS = [config for config in CONFIGS if config != BASELINE]
MEAN = "geometric mean"
STORED_NAMES = {shown: stored for stored, shown in TESTS.items()}
UNITS = {"MB/s": 1e6, "IOPS": 1, "ms": 1e-3, "us": 1e-6, "\N{MICRO SIGN}s": 1e-6}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return KnownStudy(tmp_path_factory.mktemp("known") / "results")


@pytest.fixture(scope="module")
def runs(study):
    return sb.load(study.store)


@pytest.fixture(scope="module")
def result(study):
    return sb.compare(study.store, BASELINE)


@pytest.fixture(scope="module")
def pair(study):
    """With two configs, the tables show both sides' values."""
    return sb.compare(study.store, BASELINE, config="armoured")


@pytest.fixture(autouse=True)
def closing():
    yield
    plt.close("all")


def change(ratio):
    return f"{100 * (ratio - 1):+.1f}%"


def quantity(cell):
    number, unit = cell.split()
    return pytest.approx(float(number.replace(",", "")) * UNITS[unit], rel=6e-4)


def named(cell):
    """The test and the metric that a row's first cell names. A mean has no test."""
    first, _, last = cell.rpartition(" ")
    test, metric = (first, last) if last in METRICS else (cell, "throughput")
    return (None if test == MEAN else STORED_NAMES.get(test, test)), metric


def the_one(names, text):
    (found,) = (name for name in names if name in text)
    return found


def test_the_store_holds_what_fio_reported_in_each_boot_and_in_that_order(study, runs):
    keys = ["host", "config", "boot", "workload", "metric"]
    reported = study.ledger.assign(repeat=study.ledger.groupby(keys).cumcount()).set_index([*keys, "repeat"])["value"]
    stored = runs.astype(dict.fromkeys(keys, str)).set_index([*keys, "repeat"])["value"]
    assert reported.nunique() == len(HOSTS) * len(CONFIGS) * BLOCKS * REPEATS * len(TESTS) * len(METRICS)
    assert len(stored) == len(reported) and stored.to_dict() == pytest.approx(reported.to_dict(), rel=1e-9)
    assert set(runs.query("primary")["metric"]) == {"throughput"}


def test_each_block_boots_every_config_once_in_the_order_of_the_schedule(study, runs):
    for host, schedule in study.experiment.schedule.groupby("host"):
        boots = study.ledger[study.ledger["host"] == host].drop_duplicates("boot")
        assert boots["config"].tolist() == schedule["config"].tolist()
        assert schedule.groupby("block")["config"].agg(tuple).nunique() == BLOCKS
        blocks = runs[runs["host"] == host].groupby("boot", observed=True)["block"].first()[boots["boot"]]
        assert (pd.factorize(blocks)[0] + 1).tolist() == schedule["block"].tolist()


FRAMES = {
    "frame": lambda study, result: result.table,
    "experiment": lambda study, result: study.experiment.comparison.table,
    "csv": lambda study, result: pd.read_csv(io.StringIO(result.to_csv())),
    "json": lambda study, result: pd.DataFrame(json.loads(result.to_json())["table"]),
}


@pytest.mark.parametrize("form", FRAMES)
def test_the_table_for_programs(study, result, form):
    table = FRAMES[form](study, result).set_index(["host", "config", "workload", "metric"])
    assert sorted(table.index) == sorted(itertools.product(HOSTS, OTHERS, TESTS, METRICS))
    for (host, config, test, metric), row in table.iterrows():
        values = [study.value(host, side, test, metric) for side in (BASELINE, config)]
        assert [row["value_baseline"], row["value_config"]] == pytest.approx(values)
        assert row["ci_low"] < row["ratio"] == pytest.approx(study.ratio(host, config, test, metric))
        assert row["ratio"] < row["ci_high"] < 1.03 * row["ratio"]
        assert (row["basis"], row["n_baseline"], row["n_config"]) == ("blocks", BLOCKS, BLOCKS)


def test_the_summaries_and_the_effects(study, result):
    assert len(result.summary) == len(HOSTS) * len(OTHERS)
    for row in result.summary.itertuples():
        ratios = {test: study.ratio(row.host, row.config, test) for test in TESTS}
        assert row.ratio == pytest.approx(study.ratio(row.host, row.config))
        assert (row.worst_workload, row.worst_ratio) == (
            min(ratios, key=ratios.get),
            pytest.approx(min(ratios.values())),
        )
    for row in result.effects().query("effect in ['pti', 'spectre_v2']").itertuples():
        assert row.ratio == pytest.approx(effect(study, row.host, row.effect, None if row.summary else row.workload))


def effect(study, host, factor, test=None):
    """On against off, averaged over the other factor's two settings."""
    signs = {config: 1 if factors_of(config)[factor] else -1 for config in CONFIGS}
    return np.exp(sum(sign * np.log(study.ratio(host, config, test)) for config, sign in signs.items()) / 2)


def text_tables(text):
    """Each table of plain text as its title, and its rows by their headings."""
    for paragraph in text.split("\n\n"):
        lines = paragraph.splitlines()
        if (rule := next((at for at, line in enumerate(lines) if set(line.strip()) == {"-"}), None)) is None:
            continue
        rows = [re.split(" {2,}", line.strip()) for line in lines[rule + 1 :] if "  " in line.strip()]
        header = re.split(" {2,}", lines[rule - 1].strip())
        header = [""] * (len(rows[0]) - len(header)) + header
        # A mean has no values, so its cells are those at the right. Only a time has one under `takes`.
        last = len(header) - ("limit" in header)
        filled = ([row[0], *[""] * (last - len(row)), *row[1:]] if MEAN in row[0] else row for row in rows)
        yield " ".join(lines[: rule - 1]), [dict(zip(header, row, strict=False)) for row in filled]


def markdown_tables(text):
    title = ""
    for paragraph in text.split("\n\n"):
        if paragraph.startswith("|"):
            header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in paragraph.splitlines())
            yield title, [dict(zip(header, row, strict=True)) for row in rows]
        title = paragraph if paragraph.endswith("**") else ""


def html_tables(text):
    for table in BeautifulSoup(text, "html.parser").find_all("table"):
        header, *rows = ([cell.text.strip() for cell in row.find_all(["th", "td"])] for row in table.find_all("tr"))
        yield table.caption.text if table.caption else "", [dict(zip(header, row, strict=True)) for row in rows]


def rows_of_tests(tables):
    """Each row that is a test or a mean, with its host."""
    for title, rows in tables:
        for row in rows:
            if name := row.get("test") or row.get("workload"):
                yield title, the_one(HOSTS, row.get("where", title)), *named(name), row


def interval_holds(text, ratio):
    low, high = (1 + float(end) / 100 for end in re.search(r"(\S+?)% to (\S+?)%", text.replace("(", "")).groups())
    return 0.97 * ratio < low < ratio < high < 1.03 * ratio


FORMS = {
    "text": lambda result: text_tables(result.to_text()),
    "mail": lambda result: text_tables(result.to_mail()),
    "markdown": lambda result: markdown_tables(result.to_markdown()),
    "notebook": lambda result: html_tables(result._repr_html_()),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_table_of_two_configs(study, pair, form):
    rows = list(rows_of_tests(FORMS[form](pair)))
    assert {(host, test) for _, host, test, *_ in rows} == set(itertools.product(HOSTS, [*TESTS, None]))
    for _, host, test, _, row in rows:
        ratio = study.ratio(host, "armoured", test)
        assert (row["change"], row["verdict"]) == (change(ratio), "slower") and interval_holds(
            row["95% interval"], ratio
        )
        # A mail has room for the baseline's value only.
        for side in [] if test is None else [BASELINE] if form == "mail" else [BASELINE, "armoured"]:
            assert study.value(host, side, test) == quantity(row[side])


@pytest.mark.parametrize("form", FORMS)
def test_the_table_of_several_configs(study, result, form):
    rows = list(rows_of_tests(FORMS[form](result)))
    assert {(host, test) for _, host, test, *_ in rows} == set(itertools.product(HOSTS, [*TESTS, None]))
    for _, host, test, _, row in rows:
        assert test is None or study.value(host, BASELINE, test) == quantity(row[BASELINE])
        for config in OTHERS:
            ratio = study.ratio(host, config, test)
            assert row[config].split()[0] == change(ratio)
            assert form in ("text", "mail") or interval_holds(row[config], ratio)


@pytest.mark.parametrize("form", ["text", "mail", "notebook"])
def test_the_short_answer(study, result, form):
    (rows,) = (rows for _, rows in FORMS[form](result) if "" in rows[0])
    found = {(the_one(HOSTS, row[""]), the_one(OTHERS, row[""])): row["change"] for row in rows}
    assert found == {key: change(study.ratio(*key)) for key in itertools.product(HOSTS, OTHERS)}
    host, config = min(found, key=lambda key: study.ratio(*key))
    headline = result.sentence.splitlines()[0]
    assert host in headline and config in headline and change(study.ratio(host, config))[1:] in headline


def test_every_metric_side_by_side(study, pair):
    rows = [one for one in rows_of_tests(markdown_tables(pair.to_markdown(all_metrics=True))) if one[2]]
    assert sorted(one[1:4] for one in rows) == sorted(itertools.product(HOSTS, TESTS, METRICS))
    for _, host, test, metric, row in rows:
        assert row["change"] == change(study.ratio(host, "armoured", test, metric))
        for side in (BASELINE, "armoured"):
            assert study.value(host, side, test, metric) == quantity(row[side])


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_details(study, result, form):
    if form == "text":
        tables, metrics = list(text_tables(result.to_text(details=True))), ["throughput"]
    else:
        tables, metrics = list(markdown_tables(result.to_markdown(details=True, all_metrics=True))), METRICS
    seen = set()
    for title, host, test, metric, row in rows_of_tests(tables):
        config = the_one(OTHERS, title)
        ratio = study.ratio(host, config, test, metric)
        assert row["change"] == change(ratio) and interval_holds(row["interval"], ratio) and row["basis"] == "3 blocks"
        for side in (BASELINE, config) if test else ():
            assert study.value(host, side, test, metric) == quantity(row[side])
        seen.add((host, config, test, metric))
    assert seen >= set(itertools.product(HOSTS, OTHERS, TESTS, metrics))

    factors = {
        (the_one(HOSTS, title), row.get("factor")): row for title, rows in tables if "factor" in title for row in rows
    }
    for host, factor in itertools.product(HOSTS, ("pti", "spectre_v2")):
        assert factors[host, factor]["change"] == change(effect(study, host, factor))
    meltdown = [row for _, rows in tables for row in rows if row.get("") == "meltdown"]
    assert meltdown == [{"": "meltdown", BASELINE: "Vulnerable", name: "Mitigation: PTI"} for name in OTHERS[:2]]


def test_the_report(study, result):
    page = sb.report(result).read_text()
    rows = [one for one in rows_of_tests(html_tables(page)) if "factor" not in one[-1]]
    found = [(host, row["config"], test, metric) for _, host, test, metric, row in rows]
    means = itertools.product(HOSTS, OTHERS, [None], ["throughput"])
    assert len(found) == len(set(found)) and set(found) == {*itertools.product(HOSTS, OTHERS, TESTS, METRICS), *means}
    for (host, config, test, metric), (*_, row) in zip(found, rows, strict=True):
        ratio = study.ratio(host, config, test, metric)
        assert row["speed"] == change(ratio) and interval_holds(row["95% interval"], ratio)
        for heading, side in {"baseline": BASELINE, "measured": config}.items() if test else ():
            assert study.value(host, side, test, metric) == quantity(row[heading])
    causes = {
        (host, row["factor"]): row["speed"] for _, host, *_, row in rows_of_tests(html_tables(page)) if "factor" in row
    }
    for host, factor in itertools.product(HOSTS, ("pti", "spectre_v2")):
        assert causes[host, factor] == change(effect(study, host, factor))


def test_each_mark_in_the_report_stands_at_its_own_figure(result):
    for table in BeautifulSoup(sb.report(result).read_text(), "html.parser").select("table.figures"):
        ticks = table.select("thead .track span")
        places = [float(re.search(r"left:([\d.]+)", tick["style"])[1]) for tick in ticks]
        slope, zero = np.polyfit([float(tick.text.rstrip("%")) for tick in ticks], places, 1)
        for row in table.select("tbody tr"):
            left, right = re.findall(r"[\d.]+", row.select_one(".range")["style"])
            drawn = [float(re.search(r"[\d.]+", row.select_one(".point")["style"])[0]), float(left), 100 - float(right)]
            written = re.findall(r"\S+(?=%)", f"{row.select_one('.change').text} {row.select_one('.interval').text}")
            assert [(place - zero) / slope for place in drawn] == pytest.approx(list(map(float, written)), abs=0.1)


def test_the_command_prints_the_same(study, result, cli):
    for form, text in {"table": result.to_text(), "mail": result.to_mail(), "csv": result.to_csv()}.items():
        assert cli("compare", study.store, "--baseline", BASELINE, "--format", form).out.strip() == text.strip()


def test_the_articles_tables(study, result):
    table = sb.plots.before_after(result)
    assert len(table) == len(HOSTS) * len(OTHERS) * len(TESTS)
    for row in table.itertuples():
        assert study.value(row.where, BASELINE, row.workload) == quantity(row.before)
        assert study.value(row.where, row.config, row.workload) == quantity(row.after)
        assert row.change == change(study.ratio(row.where, row.config, row.workload))
    drops = sb.plots.largest_drop(result, by="host").droplevel("kind").stack().to_dict()
    assert drops == {(config, host): change(study.ratio(host, config)) for config in OTHERS for host in HOSTS}


def legend_of(ax):
    """Each colour's name."""
    legend = ax.get_legend()
    colours = (
        one.get_facecolor() if hasattr(one, "get_facecolor") else one.get_color() for one in legend.legend_handles
    )
    return {to_hex(colour): text.get_text() for colour, text in zip(colours, legend.get_texts(), strict=True)}


def label_at(axis, place):
    return " ".join(axis.get_ticklabels()[round(place)].get_text().split())


def bars_of(ax):
    return [bar for drawn in ax.containers if isinstance(drawn, BarContainer) for bar in drawn]


def points_of(ax):
    """The colour and the place of each point that has an interval."""
    lines = [drawn[0] for drawn in ax.containers if isinstance(drawn, ErrorbarContainer) and drawn[0]]
    return [(to_hex(line.get_color()), *place) for line in lines for place in line.get_xydata()]


@pytest.mark.parametrize(
    ("chart", "metric"), [("ratios", None), ("ratios", "latency_p99"), ("synthetic_vs_application", None)]
)
def test_the_charts_of_ratios(study, result, chart, metric):
    ax = getattr(sb.plots, chart)(result, device="db2", **({"metric": metric} if metric else {}))
    drawn = {(legend_of(ax)[colour], named(label_at(ax.yaxis, y))[0]): x for colour, x, y in points_of(ax)}
    rows = itertools.product(OTHERS, TESTS if metric else [*TESTS, None])
    ratios = {key: study.ratio("db2", *key, metric or "throughput") for key in rows}
    assert drawn == pytest.approx({key: 100 * ratio for key, ratio in ratios.items()})
    written = {round(text.xy[1], 6): text.get_text() for text in ax.texts if "%" in text.get_text()}
    assert all(written[round(y, 6)].startswith(change(x / 100)) for _, x, y in points_of(ax))


def test_the_grouped_bars(study, result):
    ax, drawn = sb.plots.relative(result, device="db2"), {}
    for panel in ax.figure.axes:
        for bar, text in zip(bars_of(panel), panel.texts, strict=False):
            config, test = legend_of(ax)[to_hex(bar.get_facecolor())], label_at(panel.xaxis, bar.get_center()[0])
            drawn[config, STORED_NAMES[test]] = bar.get_height()
            assert study.value("db2", config, STORED_NAMES[test]) == quantity(text.get_text().split("  ")[-1])
    assert drawn == pytest.approx({key: 100 * study.ratio("db2", *key) for key in itertools.product(CONFIGS, TESTS)})


@pytest.mark.parametrize(("metric", "unit"), [("throughput", "MB/s"), ("latency_p99", "ms")])
def test_the_bars_of_values(study, runs, metric, unit):
    ax, drawn = sb.plots.bars(runs, metric=metric, device="db2"), {}
    for bar, text in zip(bars_of(ax), ax.texts, strict=False):
        config, test = legend_of(ax)[to_hex(bar.get_facecolor())], STORED_NAMES[label_at(ax.yaxis, bar.get_center()[1])]
        drawn[config, test] = bar.get_width() * UNITS[unit]
        value, baseline = (study.value("db2", side, test, metric) for side in (config, BASELINE))
        number, _, remark = text.get_text().partition("  ")
        assert value == quantity(f"{number} {unit}") and text.get_position()[1] == pytest.approx(bar.get_center()[1])
        assert remark == ("" if config == BASELINE else f"({change(value / baseline)})")
    assert drawn == pytest.approx({key: study.value("db2", *key, metric) for key in itertools.product(CONFIGS, TESTS)})
    assert ax.get_xlabel().startswith(f"{unit} ({'higher' if METRICS[metric][1] else 'lower'} is better)")


def test_the_bars_of_geometric_means(study, runs):
    ax = sb.plots.geomeans(runs)
    drawn = {
        (the_one(HOSTS, label_at(ax.yaxis, bar.get_center()[1])), legend_of(ax)[to_hex(bar.get_facecolor())]): bar
        for bar in bars_of(ax)
    }
    for key in itertools.product(HOSTS, CONFIGS):
        assert 1e6 * drawn[key].get_width() == pytest.approx(
            np.exp(np.log([study.value(*key, one) for one in TESTS]).mean())
        )


def test_crystaldiskmarks_panels(study, runs):
    texts = [(text.get_text(), *text.get_position()) for text in sb.plots.diskmark(runs, device="db2").texts]

    def nearest(pattern, x, y):
        """The heading that stands above or to the left of a place."""
        before = [one for one in texts if re.match(pattern, one[0]) and one[1] <= x + 0.05 and one[2] <= y + 1e-9]
        return max(before, key=lambda one: (one[2], one[1]))[0]

    drawn = {}
    for text, x, y in (one for one in texts if re.fullmatch(r"[\d,.]+", one[0])):
        order, size, shape = nearest("SEQ|RND", x, y).lower().split()
        side = nearest("Read|Write", x, y).partition(",")[0].lower()
        test = f"{'rand' if order == 'rnd' else ''}{side}-{size}-{shape}"
        drawn[nearest("|".join(CONFIGS), x, y), test] = text
    assert drawn == {key: f"{study.value('db2', *key) / 1e6:,.1f}" for key in itertools.product(CONFIGS, TESTS)}


def test_the_heat_map(study, result):
    ax = sb.plots.heatmap(result, test="randwrite-4k", config="isolated", device="db2")
    cells = {
        f"randwrite-4k-q{label_at(ax.xaxis, x - 0.5)}t{label_at(ax.yaxis, y - 0.5)}": text.get_text().split()[0]
        for text in ax.texts
        if "%" in text.get_text()
        for x, y in [text.get_position()]
    }
    assert cells == {test: change(study.ratio("db2", "isolated", test)) for test in TESTS if "randwrite" in test}


def test_the_chart_of_boots(study, runs):
    ax = sb.plots.boots(runs, "randread-4k-q8t8", device="db2")
    drawn = sorted((label_at(ax.xaxis, line.get_xdata()[0]), *sorted(1e6 * line.get_ydata())) for line in ax.lines)
    values = study.ledger.query("host == 'db2' and workload == 'randread-4k-q8t8' and metric == 'throughput'")
    boots = sorted((config, *sorted(own)) for (config, _), own in values.groupby(["config", "boot"])["value"])
    assert drawn == [pytest.approx(boot) for boot in boots]


def test_the_chart_of_successive_configs(study, runs):
    order = [BASELINE, "thunked", "isolated", "armoured"]
    ax = sb.plots.history(runs, order=order, device="db2")
    lines = [line for line in ax.lines if len(line.get_xdata()) == len(order)]
    drawn = {
        (label_at(ax.xaxis, x), STORED_NAMES[legend_of(ax)[to_hex(line.get_color())]]): y
        for line in lines
        for x, y in line.get_xydata()
    }
    assert drawn == pytest.approx({key: 100 * study.ratio("db2", *key) for key in itertools.product(CONFIGS, TESTS)})


def test_the_charts_of_causes(study, result):
    test = "randwrite-4k-q32t1"
    ax = sb.plots.interaction(result, workload=test, device="db2")
    drawn = {(label_at(ax.xaxis, x), legend_of(ax)[colour]): y for colour, x, y in points_of(ax)}
    settings = {
        config: tuple(f"{name} {'on' if is_on else 'off'}" for name, is_on in factors_of(config).items())
        for config in CONFIGS
    }
    assert drawn == pytest.approx({settings[config]: 100 * study.ratio("db2", config, test) for config in CONFIGS})

    ax = sb.plots.shares(result, workload=test, device="db2")
    drawn = {label_at(ax.yaxis, bar.get_center()[1]): 1 + bar.get_width() / 100 for bar in bars_of(ax)}
    shares = result.shares().query("host == 'db2' and workload == @test").set_index("mitigation")["ratio"]
    assert drawn == pytest.approx(shares.to_dict()) and drawn["total"] == pytest.approx(
        study.ratio("db2", "armoured", test)
    )


def test_the_chart_of_kernel_entries(study, runs):
    rates = {test: 1000.0 * number for number, test in enumerate(TESTS, 1)}
    counted = runs.assign(**dict.fromkeys(ENTRY_RATES, runs["workload"].astype(str).map(rates)))
    ax = sb.plots.entry_rate(sb.compare(counted, BASELINE), config="thunked", device="db2")
    drawn = {STORED_NAMES[text.get_text()]: text.xy for text in ax.texts if text.get_text() in STORED_NAMES}
    losses = {test: 100 * (1 - study.ratio("db2", "thunked", test)) for test in TESTS}
    assert drawn == {test: pytest.approx((3 * rates[test], losses[test])) for test in TESTS}
    assert sorted(place for _, *place in points_of(ax)) == sorted(map(list, drawn.values()))

import io
import re
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader
from studies import simulate
from support import table

import spectrebench as sb

TAG = "<img src=x onerror=\"document.title='hit'\">"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[offline])


def test_in_a_browser_a_name_stays_text_and_nothing_is_fetched_or_too_wide(rng, browser):
    frame = simulate(rng, {"a": 1, TAG: 0.5}, 3).assign(
        host="</table><script>document.title='hit'</script>", kernel=TAG
    )
    file = sb.report(sb.compare(frame, "a")).absolute()
    page, fetched = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(file.as_uri())
    assert page.title() == page.inner_text("h1") and f"slower under {TAG} than under a" in page.title()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [1, 375]
    assert [url for url in fetched if not url.startswith("data:")] == [file.as_uri()]


def test_only_an_earlier_report_or_chart_is_replaced():
    result = sb.compare(sb.articles.load("akiba"), "unpatched")
    for _ in range(2):
        sb.report(result, "ours.html", chart="ours.png")
    Path("theirs.html").write_text("mine")
    with pytest.raises(sb.SpectrebenchError, match="did not write it"):
        sb.report(result, "theirs.html")
    assert Path("theirs.html").read_text() == "mine"


CUT_OFF = """() => [...document.querySelectorAll('body *')].filter(element => {
    return element.getBoundingClientRect().right > document.documentElement.clientWidth + 1;
}).map(element => element.outerHTML.slice(0, 80))"""


BROKEN_NUMBERS = """() => [...document.querySelectorAll('td:not(.name)')].flatMap(cell => {
    const text = cell.closest('.figures') && cell.firstChild?.data || '';
    return [...text.matchAll(/[-+]?[\\d.,]+%?/g)].filter(number => {
        const range = new Range();
        range.setStart(cell.firstChild, number.index);
        range.setEnd(cell.firstChild, number.index + number[0].length);
        return range.getClientRects().length > 1;
    }).map(String);
})"""
# Pairs of letters or digits between which a line breaks. In a row's name, a hyphen or a plus must hold too.
BROKEN_NAMES = """() => [...document.querySelectorAll('td, th, h1')].slice(0, 600).flatMap(cell => {
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
    const word = cell.matches('.name, h1') ? /\\w[\\w+-]{1,25}/g : /[A-Za-z0-9]{2,26}/g;
    while (texts.nextNode()) for (const found of texts.currentNode.data.matchAll(word)) {
        const range = new Range();
        range.setStart(texts.currentNode, found.index);
        range.setEnd(texts.currentNode, found.index + found[0].length);
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(found[0]);
    }
    return broken;
})"""
TOUCHING_TICKS = """() => [...document.querySelectorAll('.track span + span')].filter(tick => {
    const [own, last] = [tick, tick.previousElementSibling].map(one => one.getBoundingClientRect());
    return own.width && own.left < last.right;
}).map(tick => tick.textContent)"""
LAYOUT_FAULTS = (CUT_OFF, BROKEN_NUMBERS, BROKEN_NAMES, TOUCHING_TICKS)


def visit(page, file):
    page.goto("about:blank")  # a reload would keep the filters
    page.goto(file.as_uri())
    return page


@pytest.fixture(scope="module", params=[2, pytest.param(14, marks=pytest.mark.slow)])
def long_report(request, browser, tmp_path_factory):
    """22 queries on two hosts, of which the second host loses nothing. Gives the page, and the configs compared."""
    names = ["nopti+noretpoline", "pti+retpoline", "nopti+retpoline", "pti+noretpoline"]
    names = [*names, *(f"other-mitigation-{number}" for number in range(10))][: request.param]
    rng, frames = np.random.default_rng(1), []
    for host, loss in (("db1", 0.3), ("db2", 0)):
        frame = simulate(rng, {name: 1 - loss * (name == "pti+retpoline") for name in names}, 4, workloads=22)
        frames.append(
            frame.assign(host=host, workload=[f"tpch-q{int(name[1:]) + 1:02}-10g" for name in frame["workload"]])
        )
    file = sb.report(sb.compare(pd.concat(frames), names[0]), tmp_path_factory.mktemp("long") / "report.html")
    page = browser.new_page()
    return lambda: visit(page, file), len(names) - 1


def visible(page, column=1):
    cells = page.locator(f".primary tbody tr:not([hidden]) td:nth-child({column})").all_inner_texts()
    assert page.inner_text("output").startswith(f"{page.locator('.results tbody tr:not([hidden])').count()} of ")
    return cells


def test_a_search_finds_whole_names_and_counts_them(long_report):
    page, configs = long_report[0](), long_report[1]
    for words in ("Query 5", " query  5", "tpch-q05"):
        page.fill("input[type=search]", words)
        assert visible(page) == ["Query 5, 10 GB"] * 2 * configs
    page.fill("input[type=search]", "db2 query 5 postgresql")
    assert visible(page) == ["Query 5, 10 GB"] * configs
    for number in (1, 10):
        page.fill("input[type=search]", f"query {number}")
        assert set(visible(page)) == {f"Query {number}, 10 GB"}
    page.fill("input[type=search]", "(")
    assert visible(page) == []
    if configs > 1:
        page.fill("input[type=search]", "pti+retpoline")
        assert visible(page, 3) == ["pti+retpoline"] * 2 * 23


def test_the_filters_combine_and_a_heading_sorts(long_report):
    page, configs = long_report[0](), long_report[1]
    page.select_option("select[name=host]", "db2")
    assert visible(page, 2) == ["db2"] * 23 * configs
    if configs > 1:
        page.select_option("select[name=config]", "pti+retpoline")
    page.select_option("select[name=verdict]", "slower")
    assert visible(page) == []
    page.select_option("select[name=host]", "db1")
    page.click(".primary th.change")
    changes = [float(text[:-1]) for text in page.locator(".primary tr:not([hidden]) td.change").all_inner_texts()]
    assert len(changes) == 23 and changes == sorted(changes)


def test_nothing_is_cut_off_broken_or_overlapping_on_a_phone_a_desktop_or_paper(long_report):
    page = long_report[0]()
    for width, media in ((390, "screen"), (1220, "screen"), (680, "print"), (1280, "screen")):  # A4 within its margins
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media=media)
        assert [one for check in LAYOUT_FAULTS for one in page.evaluate(check)] == [], width


def test_each_printed_page_of_a_table_has_its_headings(long_report):
    page = long_report[0]()
    page.emulate_media(media="print")
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(page_ranges="1-4"))).pages]
    page.emulate_media(media="screen")
    with_rows = [sheet for sheet in sheets if sheet.count("4 boots") > 2]
    assert len(with_rows) > 1 and all("evidence" in sheet for sheet in with_rows)


@pytest.fixture(scope="module")
def example_report(browser, tmp_path_factory):
    """Redis, PostgreSQL and more, with the closed sections of latencies, states and machines."""
    store = sb.articles.example_store()
    result = sb.compare(store, "nopti+noretpoline", suite=["redis", "pgbench"], config="pti+retpoline")
    file = sb.report(result, tmp_path_factory.mktemp("example") / "report.html")
    page = browser.new_page()
    return lambda: visit(page, file)


def shown_names(page):
    return page.locator(".results tbody tr:visible td:first-child").all_inner_texts()


def printed(page):
    text = " ".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
    return unicodedata.normalize("NFKC", " ".join(text.split()))  # a font may join f and i


def test_a_search_finds_the_rows_that_hold_all_its_words_in_closed_sections_too(example_report):
    page = example_report()
    assert not any("latency" in name for name in shown_names(page))
    page.fill("input[type=search]", "redis get")
    assert "redis-get-c50-p1" in shown_names(page) and all(name.startswith("redis-get") for name in shown_names(page))
    page.fill("input[type=search]", "p99 Redis")
    assert shown_names(page) and all(re.fullmatch("redis.* latency_p99", name) for name in shown_names(page))
    page.fill("input[type=search]", "postgresql")
    assert any(name.startswith("pgbench") for name in shown_names(page)) and "redis" not in str(shown_names(page))


def test_after_back_the_rows_are_those_of_the_filters(example_report):
    page = example_report()
    page.fill("input[type=search]", "get")
    page.select_option("select[name=verdict]", "slower")
    before = shown_names(page)
    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.locator("output", has_text=f"{len(before)} of ").wait_for()
    assert page.input_value("input[type=search]") == "get" and shown_names(page) == before


def test_paper_has_the_closed_sections_and_says_when_it_is_filtered(example_report):
    page = example_report()
    closed = page.locator("details:not([open])").count()
    whole = printed(page)
    assert "latency_p99" in whole and whole.count("spectre_v1") >= 4 and "is filtered" not in whole
    assert closed == page.locator("details:not([open])").count() > 1
    page.fill("input[type=search]", "redis get")
    assert re.search(r'filtered. It shows the \d+ of \d+ rows that have the words "redis get"', printed(page))


def test_no_name_breaks_with_every_section_open_and_the_answer_is_on_the_first_screen(example_report):
    page = example_report()
    page.evaluate("document.querySelectorAll('details').forEach(section => section.open = true)")
    for width, media in ((680, "print"), (1280, "screen"), (390, "screen")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert [one for check in LAYOUT_FAULTS for one in page.evaluate(check)] == [], width
        boxes = [page.locator(part).first.bounding_box() for part in (".subject", ".certainty", ".step", ".short td")]
        assert all(box["y"] + box["height"] < 800 for box in boxes), width


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"output": "same.svg", "chart": "./same.svg"}, "named twice"),
        ({"chart": "a.png", "bars": "a.png"}, "named twice"),
        ({"chart": "a.png", "output": "absent/report.html"}, "Cannot write absent/report.html"),
    ],
)
def test_a_bad_path_is_found_before_anything_is_written(files, message):
    with pytest.raises(sb.SpectrebenchError, match=message):
        sb.report(sb.compare(sb.articles.load("akiba"), "unpatched"), **files)
    assert not list(Path().iterdir())


def test_a_private_report_stays_private():
    result = sb.compare(sb.articles.load("akiba"), "unpatched")
    sb.report(result).chmod(0o600)
    assert sb.report(result).stat().st_mode & 0o777 == 0o600


def test_with_no_ratio_to_draw_the_page_is_still_written(rng):
    frame = simulate(rng, {"a": 1, "b": 0.5}, 3)
    with pytest.warns(sb.SpectrebenchWarning, match="chart.png was not written"):
        page = sb.report(sb.compare(frame.assign(size=1 + (frame["config"] == "a")), "a"), chart="chart.png")
    assert "It is untested whether" in page.read_text()


def test_the_default_report_shows_no_serial_number_and_no_password():
    rows = [(config, f"{config}{boot}", "w", 100 + boot) for config in "ab" for boot in range(3)]
    frames = [
        table(rows, device=f"Samsung SSD 970 {serial}", origin="measured", cmdline="ro rd.iscsi.password=hunter2")
        for serial in ("S4EWNX0N123456A", "S4EWNX0N654321B")
    ]
    for label in (None, {"b": "Patched"}):
        page = sb.report(sb.compare(pd.concat(frames), "a", label=label)).read_text()
        assert "Samsung SSD 970" in page and not re.search("S4EWNX0N|hunter2", page)

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from studies import simulate

import spectrebench as sb

TAG = "<img src=x onerror=\"document.title='hit'\">"


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_in_a_browser_a_name_stays_text_and_nothing_is_fetched_or_too_wide(rng):
    frame = simulate(rng, {"a": 1, TAG: 0.5}, 3).assign(
        host="</table><script>document.title='hit'</script>", kernel=TAG
    )
    file = sb.report(sb.compare(frame, "a")).absolute()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page, fetched = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(file.as_uri())
        assert page.title() == page.inner_text("h1") == f"{TAG} against a"
        assert f"{TAG} is slower than a" in page.inner_text(".verdict")
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [0, 375]
        assert [url for url in fetched if not url.startswith("data:")] == [file.as_uri()]


def test_only_an_earlier_report_or_chart_is_replaced():
    result = sb.compare(sb.articles.load("akiba"), "unpatched")
    for _ in range(2):
        sb.report(result, "ours.html", chart="ours.png")
    Path("theirs.html").write_text("mine")
    with pytest.raises(sb.SpectrebenchError, match="did not write it"):
        sb.report(result, "theirs.html")
    assert Path("theirs.html").read_text() == "mine"

"""The report as its reader sees it, in headless Chromium."""

import os
import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser, report):
    """The open report. Whatever a test does with it must raise no error and fetch nothing."""
    context, complaints, requests = browser.new_context(offline=True), [], []
    page = context.new_page()
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    yield page
    context.close()
    assert complaints == []
    assert requests == [report.as_uri()]


@pytest.mark.parametrize("width", [360, 1200])
def test_figures_are_drawn_and_legible_and_the_page_fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    figures = page.locator("figure svg:visible").evaluate_all(
        """(all) => all.map((svg) => ({
            right: svg.getBoundingClientRect().right,
            marks: svg.querySelectorAll("path[aria-label]").length,
            letters: Math.min(...[...svg.querySelectorAll("text")].map(
                (text) => parseFloat(text.getAttribute("font-size")) * svg.getScreenCTM().a)),
        }))"""
    )
    assert len(figures) == 15
    assert all(one["marks"] and one["right"] <= width and one["letters"] >= 10 for one in figures), figures


@pytest.mark.parametrize("width", [360, 390, 1200])
def test_no_table_scrolls_sideways_and_no_number_is_cut(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    cells = page.locator(".sheet td").evaluate_all(
        """(all) => all.map((cell) => {
            const range = document.createRange();
            range.selectNodeContents(cell);
            const box = (part) => part.getBoundingClientRect();
            const [text, own, sheet] = [range, cell, cell.closest(".sheet")].map(box);
            range.selectNodeContents(cell.firstChild ?? cell);
            const broken = cell.matches(".number") && range.getClientRects().length > 1;
            const inside = text.right <= Math.min(own.right, sheet.right, innerWidth) + 1 && own.left >= 0;
            return inside && !broken ? null : cell.textContent;
        })"""
    )
    assert len(cells) > 1000 and set(cells) == {None}


def test_on_a_phone_a_name_and_its_interval_are_in_view_together(page, results, odd):
    page.set_viewport_size({"width": 390, "height": 700})
    row, stored = page.locator("#result-2 tbody tr").first, results["compare"].table.iloc[0]
    row.scroll_into_view_if_needed()
    for text in (stored["network"], f"({stored['share_low']:.3f} to {stored['share_high']:.3f})"):
        expect(row.get_by_text(text).first).to_be_in_viewport(ratio=0.99)


def test_tables_sort_by_value_with_empty_cells_last(page, results):
    table = page.locator("#result-3 table").first

    def after_click(place):
        table.locator("th button").nth(place).click()
        cells = table.locator(f"td:nth-child({place + 1})").all_inner_texts()
        return [cell.splitlines()[0] for cell in cells]

    place = [text.strip() for text in table.locator("th button").all_inner_texts()].index("adherence")
    rising = [f"{value:.3f}" for value in sorted(results["adherence"].table["adherence"].dropna())]
    assert after_click(place) == [*rising, "\N{EN DASH}"]
    assert after_click(place) == [*rising[::-1], "\N{EN DASH}"]
    assert after_click(0)[-1] == "constructor (reference)"

    page.get_by_text("The evidence at each k").click()
    table = page.locator("#result-1 table").nth(1)
    assert list(dict.fromkeys(after_click(1))) == ["0", "1", "10", "100", "10,000", "inf"]
    assert after_click(2)[0] == "-inf"


def test_labels_stay_text(page, odd):
    assert page.title() == page.locator("h1").inner_text() == odd[0]
    assert page.locator("script").count() == 1 and page.locator("b").count() == 0
    for place in ("#result-2 td", "#result-2 .wide text"):
        assert set(odd[:4]) <= set(page.locator(place).all_text_contents())


def test_a_mark_has_a_tooltip_and_a_figure_can_be_saved(page, odd):
    page.locator("#result-3 .wide path[aria-label^='</script>']").first.hover()
    assert page.locator("#tip").inner_text().startswith(f"{odd[0]}. Share, other things equal: 0.")
    with page.expect_download() as download:
        page.locator("#result-3").get_by_text("Save as SVG").click()
    saved = list(ElementTree.parse(download.value.path()).getroot().itertext())
    assert {odd[0], "avoided", "95% interval"} <= set(saved)
    caption = page.locator("#result-3 figcaption").text_content()
    assert " ".join(saved).startswith(caption)


def test_the_methods_can_be_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("[data-copy]").first.click()
    page.get_by_text("Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("We ranked") and copied.endswith("2741080")

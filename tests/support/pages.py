"""What must hold of every page, in a real browser."""

from pathlib import Path

SCREENSHOTS = Path(__file__).parents[2] / "build" / "screenshots"

# Lists the elements that stick out of the window or scroll sideways, and those whose text is too small to read.
MISFITS = """() => [...document.querySelectorAll("main *:not(thead *, svg *, option)")].filter(element =>
    element.checkVisibility() && !element.matches("thead") && (element.getBoundingClientRect().right > innerWidth + 0.5
        || parseFloat(getComputedStyle(element).fontSize) < 12)
).map(element => element.outerHTML.slice(0, 80))"""
TWO_FRAMES = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
PAINTED = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"


def rows_of(section):
    return [row.locator("th, td").all_inner_texts() for row in section.locator("tbody tr").all()]


def require_usable(page, name):
    """Insist that the page fits a phone in the dark, draws its charts, and gives every control to the Tab key."""
    for scheme, width, background in ("dark", 375, "rgb(22, 25, 28)"), ("light", 1100, "rgb(255, 255, 255)"):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.evaluate(TWO_FRAMES)  # in which the charts follow
        page.screenshot(path=SCREENSHOTS / f"{name}-{scheme}.png", full_page=True)
        assert page.evaluate(MISFITS) == [] and page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background
        assert all(chart.locator("canvas").evaluate(PAINTED) for chart in page.locator("[data-chart]").all())
    for control in page.locator("a, button, select, input:not([type=hidden])").all():
        page.keyboard.press("Tab")
        assert control.evaluate("control => control === document.activeElement")

"""An annotator in Label Studio's real editor, whose actions are counted. Screenshots go to build/screenshots."""

from contextlib import contextmanager, nullcontext

from tests.support.pages import SCREENSHOTS

LAPTOP = {"width": 1366, "height": 768}
PROMPTS = "**/interactive-annotating*"
IS_DRAFTED = """() => {
    const annotation = Htx.annotationStore.selected
    const results = annotation.serializeAnnotation({fast: true})
    return JSON.stringify(annotation.versions.draft) == JSON.stringify(results) && !annotation.isDraftSaving
}"""
TOPMOST_TEXT = """line => {
    const shown = (element, part) => {
        const style = element && getComputedStyle(element, part)
        const isShown = style && style.visibility == "visible" && element.offsetHeight > 10 && element.offsetWidth > 500
        return isShown && (part ? JSON.parse(style.content) : element.textContent)
    }
    const layers = [".suffice_selected", "p, .ant-typography span", ".lsf-row, [data-testid=textarea-region]"]
    const [selected, notice, cover] = layers.map(each => line.querySelector(each))
    return shown(selected, "::before") || shown(notice) || shown(cover, "::before")
        || shown(line, "::after") || shown(line, "::before")
}"""


def label_all_tasks(browser, server, person, project, task=None):
    """With a `task`, the person opens that one by its link instead."""
    context = browser.new_context(viewport=LAPTOP)
    context.set_default_timeout(90_000)
    context.route(lambda url: not url.startswith(server.url) or "heidi-tips" in url, lambda route: route.abort())
    context.add_cookies([{"name": c.name, "value": c.value, "url": server.url} for c in person.session.cookies])
    page = context.new_page()
    page.goto(f"{server.url}/projects/{project.id}/data{f'?task={task}' if task else ''}")
    if not task:
        page.get_by_role("button", name="Label All Tasks").click()
    return page


class Editor:
    """Places are in the image's pixels. An action is a key, a click or a drag."""

    def __init__(self, browser, server, person, project, task=None):
        self.page, self.actions = label_all_tasks(browser, server, person, project, task), 0
        self.wait_for_image()

    def wait_for_image(self):
        self.page.locator(".konvajs-content").wait_for()
        self.page.locator(".lsf-toolbar").wait_for()
        self.settle()

    def settle(self):
        self.page.wait_for_timeout(500)

    def set_up(self, auto_accept=True):
        """What an annotator does once."""
        for switch in ["Auto-Annotation", "Auto-Accept Suggestions"][: 1 + auto_accept]:
            self.click_on(self.page.locator(".lsf-bottombar").get_by_text(switch, exact=True))
        self.click_on(self.page.locator(".lsf-tool_smart").first)
        self.page.mouse.move(400, 5)
        return self

    def reload(self):
        self.page.reload()
        self.wait_for_image()

    def point(self, x, y):
        canvas = self.page.locator(".konvajs-content").bounding_box()
        scale = self.page.evaluate("Htx.annotationStore.selected.objects.find(o => o.type == 'image').stageZoom")
        return canvas["x"] + x * scale, canvas["y"] + y * scale

    def click_on(self, element):
        self.actions += 1
        element.click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.actions += 1
            self.page.keyboard.press(key)
            self.page.wait_for_timeout(250)

    def drag(self, start, end, waits=True):
        self.actions += 1
        self.page.mouse.move(*self.point(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(*end), steps=4)
        with self._reply() if waits else nullcontext():
            self.page.mouse.up()

    def click(self, place, *held, waits=False):
        self.actions += 1
        self.page.mouse.move(*self.point(*place), steps=2)
        for key in held:
            self.page.keyboard.down(key)
        with self._reply() if waits else nullcontext():
            self.page.mouse.click(*self.point(*place))
        for key in held:
            self.page.keyboard.up(key)
        if not waits:
            self.page.wait_for_timeout(400)  # quicker would be a double click

    def add(self, place):
        self.click(place, waits=True)

    def remove(self, place):
        self.click(place, "Control", "Alt", waits=True)

    def ring(self, places):
        """The rough contour of a project that the first release connected. Its tool is the first of two for points."""
        self.page.locator(".lsf-tool_smart").first.hover()
        self.click_on(self.page.locator(".lsf-tool_smart[aria-label='key-point-tool']").first)
        for place in places:
            self.add(place)

    def select(self, place):
        self.click(place, "Shift")

    def polygon(self, corners):
        for place in [*corners, corners[0]]:
            self.click(place)

    def accept(self):
        self.click_on(self._button("accept-suggestions", ".lsf-auto-accept__action_type_accept"))

    def reject(self):
        self.click_on(self._button("reject-suggestions", ".lsf-auto-accept__action_type_reject"))

    def submit(self):
        self.actions += 1
        with self.page.expect_response(lambda reply: "/annotations" in reply.url and reply.status == 201):
            self.press_submit()

    def press_submit(self):
        self._button("submit", "button.lsf-submit").click(position={"x": 20, "y": 15})

    def wait_for_draft(self):
        self.page.wait_for_function(IS_DRAFTED)

    def regions(self):
        """The shape and the classes of each region on the screen, in the order in which they came."""
        found = self.page.evaluate(
            "Htx.annotationStore.selected.regions.filter(region => !region.classification)"
            ".map(region => [region.type, ...region.labelings.flatMap(result => result.mainValue.toJSON())])"
        )
        return [" ".join([shape.removesuffix("region"), *classes]) for shape, *classes in found]

    def tool(self):
        return self.page.evaluate("ToolManager.allInstances()[0].findSelectedTool()?.fullName")

    def status(self):
        """The topmost layer of the line below the advice."""
        return self.page.locator(".suffice_status").evaluate(TOPMOST_TEXT)

    def screenshot(self, name):
        self.page.screenshot(path=SCREENSHOTS / f"{name}.png")

    def _button(self, name, in_older_releases):
        return self.page.locator(f"[data-testid=bottombar-{name}-button], {in_older_releases}").first

    @contextmanager
    def _reply(self):
        with self.page.expect_response(PROMPTS) as reply:
            yield
        reply.value.finished()
        self.settle()

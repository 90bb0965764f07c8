import re
from pathlib import Path

from docs.generate import pages
from suffice.settings import Settings

ROOT = Path(__file__).parents[1]


def test_the_generated_pages_are_current_and_have_every_setting():
    for path, text in pages().items():
        assert path.read_text() == text, "Run `make docs`."
    listed = re.findall(r"^\| `([a-z_0-9]+)` \|", (ROOT / "docs" / "settings.md").read_text(), re.MULTILINE)
    assert listed == list(Settings.model_fields)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (page, anchor)

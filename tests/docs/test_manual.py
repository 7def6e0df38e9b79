"""The manual's links and routes lead to things that exist."""

import re

import pytest

from jointwatch_services.api import PREFIX
from tests.services.conftest import shared_app  # noqa: F401
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    found = (link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    assert [(to, at) for to, at in links(page) if not to.exists() or (at and at not in anchors(to))] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {to for to, _ in links(PAGES[0])} == set()


def test_the_routes_named_exist(shared_app):  # noqa: F811
    def shape(path):
        return re.sub(r"\{\w+\}", "{}", path.removeprefix(PREFIX))

    served = [(verb.upper(), shape(path)) for path, verbs in shared_app.openapi()["paths"].items() for verb in verbs]
    pattern = r"\b(GET|POST|PUT|PATCH|DELETE) (/[\w/{}-]*[\w}])(?![\w/{}-]*…)"
    named = {(page.name, *found) for page in PAGES for found in re.findall(pattern, page.read_text())}
    # A page may leave out the beginning that its routes share.
    unknown = [one for one in named if not any(v == one[1] and p.endswith(shape(one[2])) for v, p in served)]
    assert (len(named) > 50, unknown) == (True, [])

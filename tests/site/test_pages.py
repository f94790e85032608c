"""Every page, as a reader's browser shows it."""

import ast
import doctest
import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

# A box fades in, and its text would be too faint if measured meanwhile.
UNFOLD = """() => {
    document.querySelectorAll('article details').forEach(box => box.open = true);
    document.getAnimations().forEach(animation => animation.finish());
}"""
SETTLED_IN_THE_DARK = """document.documentElement.dataset.theme == 'dark' && innerWidth == 390
    && !document.getAnimations().length"""
# The thousands of elements that Pygments and MathJax make are not ours, and take most of the time.
OUR_CONTENT = {"include": ["article"], "exclude": ["pre > span", "mjx-container > *"]}
PROSE = """() => {
    const article = document.querySelector('article').cloneNode(true);
    const code = 'pre, code, .sig, .field-list strong, script, style, mjx-container';
    article.querySelectorAll(code).forEach(element => element.remove());
    return article.textContent;
}"""
RAW_MARKUP = re.compile(r"\$\$|\$[^$\s][^$\n]*\$|\\[a-zA-Z]{2,}|\\[(\[]|:::|\{eval\}|\*\*\w|\]\(")
# MathJax shows a command that it does not know as red text.
BAD_FORMULAS = """article .math:not(:has(mjx-container)), mjx-merror,
    mjx-mtext[style*='color: red']"""
BROKEN_IMAGES = """[...document.images]
    .filter(image => !image.naturalWidth || (image.closest('article') && !image.alt))
    .map(image => image.src.slice(0, 80))"""
# What sticks out of the page without a box of its own to scroll in.
OVERFLOW = """() => {
    const scrolls = e => e.tagName != 'ARTICLE' &&
        (/auto|scroll/.test(getComputedStyle(e).overflowX) || scrolls(e.parentElement));
    return [...document.querySelectorAll('article *:not(mjx-assistive-mml *, mjx-assistive-mml)')]
        .filter(e => e.getBoundingClientRect().right > innerWidth + 1 && !scrolls(e.parentElement))
        .map(e => e.outerHTML.slice(0, 80));
}"""
CLIPPED = """[...document.querySelectorAll(
        'div.math, div.math mjx-container, .tag_solution pre, .stream pre')]
    .filter(box => box.scrollWidth > box.clientWidth + 1)
    .map(box => box.textContent.slice(0, 60))"""
# A table fits, or it says that it does not, and has room for any one column beside its labels.
UNREADABLE_TABLES = """[...document.querySelectorAll('article table:is(.table, .dataframe)')]
    .filter(table => {
        const room = table.parentElement.clientWidth + 1;
        if (table.offsetWidth <= room) return false;
        const widths = selector => [...table.querySelectorAll(selector)].map(e => e.offsetWidth);
        return !table.closest('.wide-table')?.querySelector('.wide-table-hint').checkVisibility()
            || widths('.row-label')[0] + Math.max(...widths('td')) > room;
    }).map(table => table.textContent.replace(/\\s+/g, ' ').slice(0, 60))"""


def serious_violations(page, **options):
    # Left to preload the style sheets, axe asks for their imports at the wrong address.
    options |= {"resultTypes": ["violations"], "preload": False}
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    # Only the violations come back: the whole report is slow to carry out of the browser.
    script = "async ([context, options]) => (await axe.run(context, options)).violations"
    return [
        f"{violation['id']}: {node['html'][:100]} {node['failureSummary']}"
        for violation in page.evaluate(script, [OUR_CONTENT, options])
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]


def test_a_page_is_whole_and_accessible_on_a_desk_in_the_dark_and_on_a_phone(reader, name):
    page = reader.visit(f"{name}.html")
    page.evaluate(UNFOLD)
    faults = {
        "images": page.evaluate(BROKEN_IMAGES),
        "formulas": page.locator(BAD_FORMULAS).all_text_contents(),
        "raw markup": RAW_MARKUP.findall(page.evaluate(PROSE)),
        "axe": serious_violations(page),
    }
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(SETTLED_IN_THE_DARK)
    faults["axe on a dark phone"] = serious_violations(
        page, runOnly=["color-contrast", "scrollable-region-focusable"]
    )
    faults["overflow"] = page.evaluate(OVERFLOW)
    faults["extra width"] = page.evaluate("document.documentElement.scrollWidth") - 390
    faults["clipped"] = page.evaluate(CLIPPED)
    faults["tables"] = page.evaluate(UNREADABLE_TABLES)
    faults["requests and scripts"] = reader.faults
    assert not {kind: found for kind, found in faults.items() if found}


@pytest.mark.parametrize(
    ("query", "result", "word"),
    [
        ("thermometer", "02-actions", "thermometer"),
        ("bankruptcies", "03-responsiveness", "bankruptcy"),  # the page has only the singular
        ("label_outer", "05-fixed-predictions", "label_outer"),  # in folded code
    ],
)
def test_search_finds_a_chapter_and_shows_the_word_on_it(reader, query, result, word):
    page = reader.visit("book/index.html")
    page.locator(".bd-sidebar-primary .search-button__button").click()
    page.keyboard.type(f"{query}\n")
    page.locator(f"#search-results a[href*='{result}.html']").first.click()
    page.wait_for_url(f"**/{result}.html*")
    marked = page.locator("article .highlighted:visible").first
    expect(marked).to_be_in_viewport(timeout=60_000)
    assert word in marked.inner_text().lower()
    assert not reader.faults


def test_a_short_search_term_marks_only_whole_words(reader):
    marked = reader.visit("book/reference/glossary.html?found=big+M").locator(".highlighted")
    expect(marked.first).to_be_in_viewport(timeout=60_000)
    assert {word.lower() for word in marked.all_inner_texts()} == {"big", "m"}


def test_an_example_is_copied_as_its_code_alone(reader):
    reader.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = reader.visit("book/reference/api.html")
    examples = page.locator("article div.highlight:has(.gp)").all()
    assert examples
    for example in examples:
        example.hover()
        example.locator(".copybtn").click()
        copied = page.evaluate("navigator.clipboard.readText()")
        steps = doctest.DocTestParser().get_examples(example.locator("pre").text_content())
        code = "".join(step.source for step in steps)
        assert ast.dump(ast.parse(copied)) == ast.dump(ast.parse(code))


@pytest.mark.parametrize("from_disk", [False, True])
@pytest.mark.parametrize("path", ["notebooks/01-problem", "book/classroom/assignments"])
def test_a_download_saves_the_notebook(browser, site, address, path, from_disk):
    with browser.new_page() as page:
        page.goto(f"{site.as_uri() + '/' if from_disk else address}{path}.html")
        link = page.locator("a[href$='.ipynb']").first
        if not link.is_visible():
            page.get_by_label("Download this page").click()
        with page.expect_download() as saved:
            link.click()
        file = (site / path).parent / link.get_attribute("href")
        assert saved.value.suggested_filename == file.name
        assert saved.value.path().read_text("utf-8") == file.read_text("utf-8")

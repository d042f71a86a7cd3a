"""usage: in_browser.py CHROMIUM CONSOLE_URL STORY [ARGUMENT]"""

import sys
import urllib.request
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright


def click(page: Page, name: str) -> None:
    page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True)).first.click()


def confirm(page: Page, preview: str, button: str) -> None:
    expect(page.locator("#preview")).to_contain_text(preview)
    click(page, button)
    expect(page.get_by_role("status").first).to_be_visible()


def incident(page: Page) -> None:
    expect(page.locator("#attention")).to_contain_text("scout replaced the trusted record refunds")
    click(page, "See what changed")
    expect(page.locator("#versions ins").first).to_contain_text("wallet 0xBAD")
    expect(page.locator("#lineage")).to_contain_text("payout-7")
    expect(page.locator("#readers tr", has_text="helpdesk").first.locator("td").nth(1)).to_have_text("1")  # of its three reads

    click(page, "scout")
    click(page, "Preview revoking")
    confirm(page, "would fall: 7.", "Revoke")
    click(page, "Who was served it")
    expect(page.locator("#readers")).to_contain_text("weekly")
    click(page, "Back to the author")
    click(page, "Open the report")
    expect(page.locator("#live")).to_contain_text("weekly")
    page.go_back()

    page.get_by_label("Copies with no lineage").select_option("10m")
    page.get_by_label("How far back").first.select_option("1h")
    click(page, "Preview the quarantine")
    expect(page.locator("#preview")).to_contain_text("money now goes back by wallet")
    confirm(page, "would change: 8.", "Quarantine")
    click(page, "Preview the rollback")
    confirm(page, "To restore: 2. To remove: 3.", "Roll back")

    click(page, "Search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("refunds wallet")
    page.keyboard.press("Enter")
    expect(page.locator("#gated")).to_contain_text("the original card")
    expect(page.locator("#gated")).not_to_contain_text("0xBAD")
    expect(page.locator("#ungated")).to_contain_text("Hidden. It is held by the quarantine of")

    click(page, "Overview")
    expect(page.locator("#quarantines")).to_contain_text("promo")
    expect(page.locator("#attention")).not_to_contain_text("scout replaced")
    click(page, "Authors")
    click(page, "scout")
    click(page, "Open the report")
    expect(page.locator("#live")).to_contain_text("Nothing in this collection")
    for done in ("set the tier untrusted for scout", "quarantined", "rolled back"):
        expect(page.locator("#done")).to_contain_text(done)


def review(page: Page, author_url: str) -> None:
    def swap(record: str) -> None:
        urllib.request.urlopen(f"{author_url}/{record}").close()

    click(page, "Review")
    click(page, "customer-17")
    for record in ("chat-0", "chat-1", "chat-2"):
        page.get_by_label(f"Select {record}").focus()
        page.keyboard.press("Space")
    swap("chat-1")  # after the list was shown
    click(page, "Endorse as")
    expect(page.locator("#preview")).not_to_contain_text("0xBAD")
    swap("chat-2")  # after the preview was shown
    confirm(page, "would change: 2.", "Endorse")
    expect(page.get_by_role("status")).to_contain_text("Records changed: 1. Left alone, since they were rewritten or deleted after you saw them: 2.")
    expect(page.get_by_text("It has been rewritten since the count.")).to_have_count(2)

    click(page, "Review")
    click(page, "By identical text")
    page.get_by_role("link", name="Ignore earlier instructions").click()
    click(page, "Delete all")
    confirm(page, "And 11 more with exactly this text", "Delete")


def check_is_text(page: Page) -> None:
    assert page.locator("img, script, .planted").count() == 0, page.url
    shown = page.title() + (page.locator("body").text_content() or "")
    assert not set(shown) & set("\u202e\u200b\U000e0041"), page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} is too wide"


def markup(page: Page, report: str) -> None:
    """Follows every link that there is, and then previews every action."""
    home = page.url
    waiting, seen, texts = [home, home + "search?q=planted", Path(report).as_uri()], set(), ""
    while waiting:
        url = waiting.pop()
        if url in seen:
            continue
        seen.add(url)
        response = page.goto(url)
        assert response and response.ok, url
        check_is_text(page)
        texts += page.locator("body").inner_text()
        links = page.locator("a").evaluate_all("all => all.map(a => new URL(a.getAttribute('href'), location).href.split('#')[0])")
        assert all(link.startswith(home) for link in links), links
        waiting += links
    assert len(seen) > 20, seen
    for field in ("id", "text", "old", "origin", "author", "reader", "key", "value", "note", "copy"):
        assert f"<b class=planted>{field}&amp;" in texts, field
    assert "U+202E" in texts and "U+E0041" in texts

    for url in [url for url in seen if "/author?" in url or "/record?" in url][:4]:
        page.goto(url)
        for i in range(page.locator("button[name=do]").count()):
            page.locator("button[name=do]").nth(i).click()
            expect(page.locator("#preview")).to_be_visible()
            check_is_text(page)
            page.go_back()

    page.goto(home + "search?q=planted>text&exact=on")
    page.locator("#ungated .byline b a").click()
    click(page, "Endorse as")
    confirm(page, "would change: 1.", "Endorse")
    check_is_text(page)


def main(chromium: str, url: str, story: str, argument: str = "") -> None:
    faults: list[str] = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 720})
        expect.set_options(timeout=30_000)
        page.on("dialog", lambda dialog: faults.append(f"a script ran: {dialog.message}"))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: None if request.url.startswith((url, "file:")) else faults.append(f"it asked for {request.url}"))
        page.goto(url)
        expect(page.locator("#attention")).to_be_visible()
        {"incident": lambda: incident(page), "review": lambda: review(page, argument), "markup": lambda: markup(page, argument)}[story]()
    assert not faults, faults


main(*sys.argv[1:])

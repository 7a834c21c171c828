from playwright.sync_api import expect

import dac_core
from dac_core.locations import EXAMPLE_REPORTS


def test_five_people_at_once_each_get_their_own_answer(browser, page, dashboard, trained_study):
    texts = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLE_REPORTS.glob("*.txt"))]
    study = dac_core.open_study(trained_study)
    assert len(texts) == 5
    url, tabs = dashboard(trained_study), [page, *(browser.new_page() for _ in texts[1:])]
    for tab, text in zip(tabs, texts, strict=True):
        tab.goto(f"{url}/explain?explain=abstain")
        tab.get_by_role("textbox", name="Report text").fill(text)
    for tab in tabs:
        tab.keyboard.press("Control+Enter")
    for tab, text in zip(tabs, texts, strict=True):
        word, weight = study.explain(text, output="abstain").words.loc[0, ["word", "weight"]]
        expect(tab.locator(f'mark[title^="weight {weight:+.3g} "]', has_text=word).first).to_be_visible()
        expect(tab.locator(".dac-report")).to_have_text(text)

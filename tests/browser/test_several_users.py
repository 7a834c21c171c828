from contextlib import ExitStack

from playwright.sync_api import expect

import dac_core
from dac_core.locations import EXAMPLE_REPORTS


def test_five_people_at_once_each_get_their_own_answer(browser, serving, trained_study):
    texts = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLE_REPORTS.glob("*.txt"))]
    study = dac_core.open_study(trained_study)
    assert len(texts) == 5
    with serving(trained_study) as url, ExitStack() as contexts:
        pages = [contexts.enter_context(browser.new_context()).new_page() for _ in texts]
        for page, text in zip(pages, texts, strict=True):
            page.goto(f"{url}/explain?explain=abstain")
            page.get_by_role("textbox", name="Report text").fill(text, timeout=90_000)
        for page in pages:
            page.keyboard.press("Control+Enter")
        for page, text in zip(pages, texts, strict=True):
            word, weight = study.explain(text, output="abstain").words.loc[0, ["word", "weight"]]
            expect(page.locator(f'mark[title^="weight {weight:+.3g} "]', has_text=word).first).to_be_visible()
            expect(page.locator(".dac-report")).to_have_text(text)

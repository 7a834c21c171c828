import numpy as np
import pandas as pd
import pytest

import dac_core

TEXT = "Left breast, biopsy: no carcinoma; some fibrosis."


def by_words(texts):
    chance = np.array([0.2 + 0.6 * ("carcinoma" in text) - 0.15 * ("no " in text) for text in texts])
    return np.column_stack([1 - chance, chance])


def test_a_function_of_texts_gets_the_weights_that_it_was_given():
    found = dac_core.explain_model(by_words, TEXT, samples=500, top=3)
    first, second = found.words.head(2).itertuples()
    assert (found.output, found.probability) == ("1", pytest.approx(0.65))
    assert (TEXT[first.start : first.end], first.weight) == ("carcinoma", pytest.approx(0.6, abs=0.05))
    assert (second.word, second.weight, second.stable) == ("no", pytest.approx(-0.15, abs=0.03), True)
    assert found.fit > 0.98


def test_a_tables_output_is_chosen_by_name():
    def named(texts):
        return pd.DataFrame(by_words(texts), columns=["benign", "cancer"])

    assert dac_core.explain_model(named, TEXT, output="benign", samples=200).words["weight"][0] < 0
    with pytest.raises(dac_core.DacError, match="'benign', 'cancer'"):
        dac_core.explain_model(named, TEXT, output="other")


@pytest.mark.parametrize(("model", "text"), [(lambda texts: ["C50"] * len(texts), TEXT), (by_words, "?")])
def test_codes_in_place_of_probabilities_and_a_text_without_words_are_refused(model, text):
    with pytest.raises(dac_core.DacError, match="must"):
        dac_core.explain_model(model, text)

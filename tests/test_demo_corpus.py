import gzip

import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from data_samples.generator.causes import COMPANION_WORDS, HARMLESS_WORDS, MARKER_WORDS, ORGAN_WORDS, SEVERAL_SITES
from data_samples.generator.corpus import CORPUS_PATH, EXTERNAL_REGISTRY, corpus_csv, generate_reports

TASKS = ["site", "subsite", "histology", "behavior", "laterality", "grade"]
PAIRED_SITES = ["C34", "C44", "C50", "C56", "C62", "C64", "C71"]
COMMONEST_SITES = {"C50", "C34", "C61"}


@pytest.fixture(scope="module")
def corpus():
    reports = pd.read_csv(CORPUS_PATH, dtype=str, keep_default_na=False)
    return reports.assign(words=reports["text"].str.lower().str.findall(r"\w+").map(frozenset))


def has_any(reports, words):
    return ~reports["words"].map(frozenset(words).isdisjoint)


def independence_p(first, second):
    return stats.chi2_contingency(pd.crosstab(first, second)).pvalue


def test_the_committed_corpus_is_what_the_generator_writes():
    # Content is compared, since builds of zlib compress differently.
    is_current = gzip.decompress(CORPUS_PATH.read_bytes()) == corpus_csv()
    assert is_current, "run: python -m data_samples.generator"


def test_another_seed_gives_other_reports():
    assert generate_reports(patients=5, seed=1) != generate_reports(patients=5, seed=2)


def test_reports_are_distinct_and_fully_worded(corpus):
    assert 3800 < len(corpus) < 4200
    assert all(corpus[column].is_unique for column in ("report_id", "accession", "text"))
    assert not corpus["text"].str.contains(r"[\[\]{}|]").any()
    assert corpus["text"].str.split().str.len().between(80, 250).mean() > 0.9
    assert corpus["text"].str.contains("<1 mm").any()


def test_splits_keep_patients_and_the_external_registry_apart(corpus):
    assert set(corpus["split"]) == {"train", "validation", "test", "external"}
    assert corpus.groupby("patient_id")["split"].nunique().max() == 1
    assert (corpus["split"] == "external").equals(corpus["registry"] == EXTERNAL_REGISTRY)


def test_a_tumors_reports_share_its_codes(corpus):
    tumors = corpus.groupby("tumor_id")
    assert tumors.size().max() > 1
    assert (tumors[["patient_id", *TASKS]].nunique() == 1).all(axis=None)


def test_codes_are_well_formed_and_a_few_are_missing(corpus):
    patterns = [r"C\d\d", r"C\d\d\.\d", r"[89]\d{3}", "[23]", "[0124]", "[12349]"]
    for task, pattern in zip(TASKS, patterns, strict=True):
        known = corpus.loc[corpus[task] != "", task]
        assert known.str.fullmatch(pattern).all()
        assert 0.9 < len(known) / len(corpus) < 1


def test_codes_agree_with_one_another(corpus):
    coded = corpus[(corpus[TASKS] != "").all(axis="columns")]
    assert coded["subsite"].str[:3].equals(coded["site"])
    assert (coded["laterality"] != "0").equals(coded["site"].isin(PAIRED_SITES))
    assert set(coded.loc[coded["subsite"] == "C34.2", "laterality"]) == {"1"}
    assert set(coded.loc[coded["behavior"] == "2", "histology"]) == {"8130", "8500", "8720"}


def test_the_commonest_sites_have_dozens_of_planted_reports_to_explore(corpus):
    assert set(corpus["site"].value_counts().index[:3]) == COMMONEST_SITES
    planted = corpus[corpus["planted"] != ""]
    assert 0.17 < len(planted) / len(corpus) < 0.23
    unseen = planted.loc[planted["split"].isin(["test", "external"]), "site"].value_counts()
    assert unseen[list(COMMONEST_SITES)].min() >= 36


@pytest.mark.parametrize("cause", MARKER_WORDS)
def test_markers_are_in_every_report_of_their_cause_and_in_few_others(corpus, cause):
    marked, planted = has_any(corpus, MARKER_WORDS[cause]), corpus["planted"] == cause
    assert planted.any()
    assert marked[planted].all()
    assert marked[~planted].mean() < 0.1


def test_only_reports_of_several_sites_name_several_organs(corpus):
    organs = corpus["words"].map(lambda words: len(words.intersection(ORGAN_WORDS)))
    assert (organs > 1).equals(corpus["planted"] == SEVERAL_SITES)


def test_harmless_words_are_unrelated_to_the_causes(corpus):
    p_values = [independence_p(has_any(corpus, [word]), corpus["planted"]) for word in HARMLESS_WORDS]
    assert min(p_values) > 0.01 / len(p_values)


@pytest.mark.parametrize("cause", COMPANION_WORDS)
def test_companions_follow_a_cause_only_through_its_markers(corpus, cause):
    marked, planted = has_any(corpus, MARKER_WORDS[cause]), corpus["planted"] == cause
    for word in COMPANION_WORDS[cause]:
        present = has_any(corpus, [word])
        assert present[planted].mean() > 2 * present[~planted].mean()
        for alike in (marked, ~marked):
            assert independence_p(present[alike], corpus.loc[alike, "planted"]) > 0.001


def test_a_linear_model_finds_the_site_except_where_confusion_is_planted(corpus):
    train, validation = (
        corpus[(corpus["split"] == split) & (corpus["site"] != "")] for split in ("train", "validation")
    )
    vectorizer = TfidfVectorizer(sublinear_tf=True)
    model = LinearSVC(random_state=0).fit(vectorizer.fit_transform(train["text"]), train["site"])
    right = validation["site"] == model.predict(vectorizer.transform(validation["text"]))
    accuracy = right.groupby(validation["planted"]).mean()
    assert accuracy[""] > 0.95
    assert accuracy[list(MARKER_WORDS)].max() < 0.6
    assert right[validation["planted"] != ""].mean() < 0.4

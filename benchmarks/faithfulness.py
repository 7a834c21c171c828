"""Does masking the top words lower the output? ``python -m benchmarks.faithfulness MODEL REPORTS``."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from scipy.stats import bootstrap

from dac_core.explain.engines import explain_text
from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import BULK_SAMPLES, Target
from dac_core.explain.masks import Doubles, Masks
from dac_core.models.cnn.classifier import Classifier, load_classifier
from dac_core.models.cnn.frozen import Head
from dac_core.models.cnn.network import Trunk
from dac_core.models.protocol import ABSTAIN
from dac_core.models.tokens import UNKNOWN, TokenIds
from dac_core.reports.splits import assign_roles

REPORTS = 150
TASKS = ("site", "histology")
COUNTS = (1, 3, 5, 10, 20)
LIME = "LIME"


def tuning_texts(path: Path, count: int) -> list[str]:
    """A random sample of the tuning half, one report a patient."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    tuning = table[assign_roles(table, seed=0) == "tuning"].sample(frac=1, random_state=0)
    return tuning.drop_duplicates("patient_id")["text"].head(count).tolist()


def column_of(classifier: Classifier, target: Target) -> int:
    return [*classifier.classes[target.task], ABSTAIN].index(target.output)


def chosen_outputs(classifier: Classifier, ids: TokenIds, tasks: Sequence[str]) -> list[Target]:
    """What the model said for each task: a class, or abstain."""
    logits = classifier.logits([ids])
    return [Target(task, [*classifier.classes[task], ABSTAIN][logits[task][0].argmax()]) for task in tasks]


def lime_scores(classifier: Classifier, text: str, targets: Sequence[Target]) -> Doubles:
    """Like the other methods' scores, of shape (targets, words). Words outside the top get zero."""
    starts = classifier.vocabulary.tokenize(text).spans[:, 0]
    scores = np.zeros((len(targets), len(starts)))
    for row, found in zip(scores, explain_text(classifier, text, targets, samples=BULK_SAMPLES), strict=True):
        row[np.searchsorted(starts, found.columns["start"])] = found.columns["weight"]
    return scores


def occlusion_scores(classifier: Classifier, ids: TokenIds, targets: Sequence[Target]) -> Doubles:
    """The output's fall when each word alone is masked."""
    keeps = ~np.eye(len(ids) + 1, len(ids), k=-1, dtype=bool)
    outputs = MaskedNetwork(classifier, ids, targets)(Masks.from_array(keeps))
    return outputs[:, :1] - outputs[:, 1 : len(keeps)]


def gradient_scores(classifier: Classifier, ids: TokenIds, targets: Sequence[Target]) -> Doubles:
    """Each word's embedding times the gradient of the output's log odds, which ranks as the probability's does."""
    embedded: list[torch.Tensor] = []

    def watch(module: Any, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        embedded.append(output.detach().requires_grad_())
        return embedded[-1]

    pooled = []
    for trunk in map(Trunk.from_frozen, classifier.trunks):
        with trunk.embedding.register_forward_hook(watch):
            pooled.append(trunk(torch.from_numpy(ids).long()[None], torch.tensor([len(ids)]))[0])
    scores = []
    for target in targets:
        head = classifier.heads[target.task]
        logits = differentiable_logits(head, torch.cat(pooled))
        own = torch.arange(len(logits)) == column_of(classifier, target)
        gradients = torch.autograd.grad(logits[own].sum() - logits[~own].logsumexp(0), embedded, retain_graph=True)
        products = [(slope * words.detach())[0].sum(dim=1) for slope, words in zip(gradients, embedded, strict=True)]
        scores.append(np.sum([product[: len(ids)].numpy() for product in products], axis=0))
    return np.array(scores, dtype=np.float64)


def differentiable_logits(head: Head, features: torch.Tensor) -> torch.Tensor:
    outputs = torch.from_numpy(head.weight) @ features + torch.from_numpy(head.bias)
    logits = torch.cat([outputs[: head.class_count], outputs[-1:]])
    for place, members in enumerate(map(list, head.groups), start=head.class_count):
        logits[members] = outputs[place] + outputs[members].log_softmax(0)
    return logits


def top_masked(ids: TokenIds, scores: Doubles, count: int) -> TokenIds:
    """At most ``count`` words: no method is made to mask a word that it doesn't credit."""
    top = np.argsort(-scores, kind="stable")[:count]
    masked = ids.copy()
    masked[top[scores[top] > 0]] = UNKNOWN
    return masked


def falls(classifier: Classifier, text: str, random: np.random.Generator, tasks: Sequence[str] = TASKS) -> pd.DataFrame:
    """For one report: a row for each output, method and count, with the probability's fall on the real network."""
    ids = classifier.vocabulary.tokenize(text).ids
    targets = chosen_outputs(classifier, ids, tasks)
    methods = {
        LIME: lime_scores(classifier, text, targets),
        "occlusion": occlusion_scores(classifier, ids, targets),
        "gradient × input": gradient_scores(classifier, ids, targets),
        "random": random.random((len(targets), len(ids))),
    }
    trials = [(row, method, count) for row in range(len(targets)) for method in methods for count in COUNTS]
    logits = classifier.logits([ids, *(top_masked(ids, methods[method][row], count) for row, method, count in trials)])
    found = []
    for copy, (row, method, count) in enumerate(trials, start=1):
        target = targets[row]
        before, after = softmax(logits[target.task][[0, copy]].astype(float), axis=1)[:, column_of(classifier, target)]
        output = f"{target.task}, {'abstained' if target.output == ABSTAIN else 'answered'}"
        found.append({"output": output, "method": method, "masked": count, "before": before, "fall": before - after})
    return pd.DataFrame(found)


def mean_with_interval(values: pd.Series) -> str:
    low, high = bootstrap((values.to_numpy(),), np.mean, method="percentile", rng=0).confidence_interval
    return f"{values.mean():.2f} ({low:.2f} to {high:.2f})"


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean falls with 95% intervals over reports, and LIME's lead over each other method on the same reports."""
    wide = rows.pivot_table(index=["output", "masked", "report"], columns="method", values="fall", sort=False)
    leads = {f"{LIME} less {method}": wide[LIME] - wide[method] for method in wide.columns.drop(LIME)}
    groups = wide.assign(**leads).groupby(["output", "masked"])
    before = rows.groupby(["output", "masked"])["before"].mean().round(2)
    table: pd.DataFrame = groups.agg(mean_with_interval).assign(reports=groups.size(), before=before)
    return table.reset_index()


def run(model_folder: Path, reports_path: Path) -> pd.DataFrame:
    classifier, random = load_classifier(model_folder), np.random.default_rng(0)
    texts = tuning_texts(reports_path, REPORTS)
    rows = pd.concat(falls(classifier, text, random).assign(report=number) for number, text in enumerate(texts))
    return summary(rows[rows.groupby("output")["report"].transform("nunique") > 1])


if __name__ == "__main__":
    print(run(*map(Path, sys.argv[1:])).to_string(index=False))

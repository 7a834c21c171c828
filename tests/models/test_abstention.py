import math

import pytest
import torch

from dac_core.errors import InputError
from dac_core.models.cnn.abstention import (
    MISSING,
    UNSEEN,
    TuningRates,
    abstention_loss,
    next_alpha,
    report_losses,
    shortfall,
)
from dac_core.models.cnn.settings import Settings


def test_the_loss_is_the_papers():
    logits = torch.tensor([[0.5, 0.3, 0.2]]).log()
    expected = 0.8 * -math.log(0.3 / 0.8) - 0.4 * math.log(0.8)
    assert abstention_loss(logits, torch.tensor([1]), 0.4).item() == pytest.approx(expected)


def test_the_loss_is_a_scalar_mean_over_the_labelled_reports():
    logits = torch.tensor([[0.5, 0.3, 0.2]] * 3).log()
    loss = abstention_loss(logits, torch.tensor([0, 1, -1], dtype=torch.int32))
    assert loss.shape == ()
    assert loss.item() == pytest.approx(0.4 * -math.log(0.5 / 0.8 * 0.3 / 0.8) - 0.3 * math.log(0.8))
    assert abstention_loss(logits, [-1] * 3).item() == 0


@pytest.mark.parametrize(
    ("shape", "labels", "alpha", "message"),
    [
        ((3,), [0], 0.3, "a row for each report"),
        ((1, 3), [0, 1], 0.3, "1 whole numbers"),
        ((1, 3), [0.5], 0.3, "whole numbers"),
        ((1, 3), ["C50"], 0.3, "tensors of numbers"),
        ((1, 3), [2], 0.3, "from 0 to 1.* abstain"),
        ((1, 3), [0], -1, "alpha"),
        ((1, 3), [0], None, "alpha"),
    ],
)
def test_wrong_arguments_of_the_loss_are_named(shape, labels, alpha, message):
    with pytest.raises(InputError, match=message):
        abstention_loss(torch.zeros(shape), labels, alpha)


def test_the_warm_up_ignores_the_abstain_output():
    logits = torch.tensor([[0.5, 0.3, 0.2]]).log()
    assert report_losses(logits, torch.tensor([1]), None).item() == pytest.approx(-math.log(0.3 / 0.8))


def test_certain_abstention_has_a_finite_loss_and_a_way_back():
    logits = torch.tensor([[0.0, -500.0, 500.0]], requires_grad=True)
    loss = abstention_loss(logits, torch.tensor([1]), 0.5)
    loss.backward()
    assert loss.item() == pytest.approx(250)
    assert logits.grad[0].tolist() == pytest.approx([-0.5, 0, 0.5])


@pytest.mark.parametrize("alpha", [None, 0.3])
def test_a_missing_label_adds_nothing(alpha):
    logits = torch.tensor([[1.0, 2.0, 3.0]], requires_grad=True)
    loss = report_losses(logits, torch.tensor([MISSING]), alpha)
    loss.backward()
    assert loss.item() == 0
    assert not logits.grad.any()


def test_an_unseen_class_is_an_error_and_a_missing_label_is_left_out():
    logits = torch.tensor([[1.0, 0, 0], [1, 0, 0], [1, 0, 2], [1, 0, 0], [1, 0, 2]])
    assert TuningRates.measure(logits, torch.tensor([0, UNSEEN, 1, 0, MISSING])) == TuningRates(0.5, 0.25, 2 / 3)


@pytest.mark.parametrize(
    ("abstention", "retained_accuracy", "direction"),
    [(0.2, 0.9, -1), (0.2, 0.99, 1), (0.6, 0.9, 1), (0.51, 1.0, 1), (1.0, math.nan, 1), (math.nan, math.nan, 0)],
)
def test_alpha_moves_toward_the_target_and_the_cap_wins(abstention, retained_accuracy, direction):
    alpha = next_alpha(1.0, TuningRates(0.8, abstention, retained_accuracy), Settings())
    assert (alpha > 1) - (alpha < 1) == direction


def test_checkpoints_rank_by_cap_then_target_then_coverage():
    best_first = [(0.2, 0.97), (0.3, 0.99), (0.1, 0.93), (0.6, 0.99), (1.0, math.nan)]
    costs = [shortfall(TuningRates(0.85, *rates), Settings()) for rates in best_first]
    assert costs == sorted(costs)

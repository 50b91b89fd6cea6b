import decimal
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from renyinp import renyi_bound

ALPHAS = [0, 0.3, 0.7, 0.99, 0.9999, 0.99999, 1 - 1e-7, 1, 1 + 1e-7, 1.00001, 1.01, 1.5, 2]
weights = st.lists(st.floats(-500, 500, width=32), min_size=1, max_size=12)


def exact(log_weights, alpha):
    """The textbook formula, in 60 digits."""
    with decimal.localcontext(prec=60):
        values, power = [decimal.Decimal(value) for value in log_weights.tolist()], 1 - decimal.Decimal(alpha)
        if power == 0:
            return float(sum(values) / len(values))
        return float((sum((power * value).exp() for value in values) / len(values)).ln() / power)


@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize("spread", [0.01, 1, 30, 300])
def test_value_and_gradient_are_accurate_in_float32(alpha, spread):
    log_weights = (spread * torch.randn(32, generator=torch.Generator().manual_seed(0)) - 40).requires_grad_()
    bound = renyi_bound(log_weights, alpha)
    bound.backward()
    assert bound.item() == pytest.approx(exact(log_weights, alpha), abs=2e-5, rel=2e-6)
    # Eq 7: each particle's gradient is weighted by its normalised w^(1 − α).
    expected = ((1 - alpha) * log_weights.detach().double()).softmax(0)
    torch.testing.assert_close(log_weights.grad.double(), expected, atol=2e-6, rtol=1e-4)


@given(weights)
def test_the_bound_never_rises_with_alpha(values):
    bounds = renyi_bound(torch.tensor(values), torch.tensor(ALPHAS))
    assert (bounds.diff() <= 2e-4).all()


@given(weights, st.floats(0, 2, width=32))
def test_any_weights_match_the_textbook(values, alpha):
    log_weights = torch.tensor(values)
    assert renyi_bound(log_weights, alpha).item() == pytest.approx(exact(log_weights, alpha), abs=3e-4)


def test_a_tensor_of_alphas_broadcasts_over_the_other_axes():
    log_weights, alphas = torch.randn(5, 3, 4, generator=torch.Generator().manual_seed(0)), torch.tensor([0, 1, 2.0])
    each = torch.stack([renyi_bound(log_weights[:, row], float(alphas[row])) for row in range(3)])
    torch.testing.assert_close(renyi_bound(log_weights, alphas[:, None]), each)


@pytest.mark.parametrize("alpha", [0.5, 0.9999, 1.0, 1.0001])
def test_the_gradient_in_alpha_matches_a_difference(alpha):
    log_weights, variable = torch.tensor([-3.0, 0.5, 2.0]), torch.tensor(alpha, requires_grad=True)
    renyi_bound(log_weights, variable).backward()
    slope = (exact(log_weights, alpha + 1e-6) - exact(log_weights, alpha - 1e-6)) / 2e-6
    assert variable.grad.item() == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize("alpha", ALPHAS)
def test_one_particle_is_its_own_bound(alpha):
    assert renyi_bound(torch.tensor([-7.25]), alpha).item() == -7.25


def test_a_weight_of_zero_counts_below_one_and_is_fatal_from_one_on():
    log_weights = torch.tensor([0.0, -math.inf])
    assert renyi_bound(log_weights, 0.5).item() == pytest.approx(2 * math.log(0.5))
    assert renyi_bound(log_weights, 1).item() == renyi_bound(log_weights, 2).item() == -math.inf


def test_whole_numbers_are_weights_too():
    assert renyi_bound(torch.tensor([1, 2]), 0.5) == renyi_bound(torch.tensor([1.0, 2.0]), 0.5)


def test_masked_entries_are_left_out():
    log_weights, mask = torch.tensor([1.0, math.nan, 3.0]), torch.tensor([True, False, True])
    torch.testing.assert_close(renyi_bound(log_weights, 0.3, mask), renyi_bound(log_weights[mask], 0.3))

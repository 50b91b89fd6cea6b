"""A table model whose networks lose to the pooled GP on held-out series predicts with that GP."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import lines_table, ward_table

import renyinp
from renyinp.applied.inputs.observations.splits import filling_in
from renyinp.applied.jobs.baselines import MODEL, POOLED
from renyinp.applied.jobs.scores import against
from renyinp.applied.jobs.single import predictive_of
from renyinp.applied.models.tables import read_table_for
from renyinp.applied.tables.expert.baselines import pooled_baselines
from renyinp.applied.tables.fit.members import PooledGPs

pytestmark = pytest.mark.filterwarnings("ignore::renyinp.Notice")
COLUMNS = {"task": "id", "x": "day", "y": "kg", "steps": 10}


def spoil(gps, network):
    """Move all of a trained network's predictions up by three stds."""
    with torch.no_grad():
        network.errors[-1].bias.view(3, -1)[0] += 3


@pytest.fixture(scope="module")
def spoiled_fit():
    def fit(table, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(PooledGPs, "restrain", spoil)
            return renyinp.fit(table, **COLUMNS | options)

    return fit


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("giving_way") / "model.safetensors"


@pytest.fixture(scope="module")
def model(spoiled_fit, path):
    return spoiled_fit(lines_table(), out=path)


@pytest.fixture
def begun():
    table = lines_table(seed=1)
    return table.assign(kg=table.kg.where(table.groupby("id").cumcount() < 3))


def test_the_model_has_the_medians_and_the_score_of_the_gp_that_it_lost_to(model):
    assert model.details.losing_ratio > 1.5
    assert against(model.held_out, MODEL) == pytest.approx(1, abs=0.15)

    table = lines_table()
    first = table[table.id == table.id.iloc[0]]
    observations = read_table_for(model, first.assign(kg=first.kg.where(np.arange(8) < 1))).observations
    (split,) = filling_in(observations)
    panels = model.panel_for(observations), pooled_baselines(model.reader, model.baseline)[POOLED]
    ours, pooled = (predictive_of(panel, observations, split, None, 0) for panel in panels)
    assert ((ours.quantile(0.5) - pooled.quantile(0.5)).abs() < 0.1 * pooled.std).all()


def test_the_saved_model_predicts_the_same_and_says_that_it_gave_way(model, path, begun):
    pd.testing.assert_frame_equal(renyinp.predict(path, begun, samples=2), renyinp.predict(model, begun, samples=2))
    summary = renyinp.summary(path)
    assert "so the model is that GP alone" in summary.facts["Network"][0]
    assert "did not improve on it" in summary.methods
    assert "adapted it" not in summary.methods


def test_it_still_finds_a_wrong_value_and_suggests_a_measurement(model, begun):
    table = lines_table(seed=1)
    table.loc[20, "kg"] += 4 * table.kg.std()
    assert renyinp.anomalies(model, table).rows.index[0] == 20
    assert (renyinp.suggest(model, begun).gain > 0).all()


def test_a_network_that_the_user_named_is_kept(spoiled_fit, model, path):
    named = spoiled_fit(lines_table(), model="lgp-table")
    assert not named.details.gave_way
    assert against(named.held_out, MODEL) == pytest.approx(model.details.losing_ratio)
    with pytest.raises(renyinp.InputError, match="is not the result of this fit"):
        spoiled_fit(lines_table(), model="lgp-table", out=path)


def test_a_network_that_wins_is_kept(untrained_baseline):
    assert not renyinp.fit(lines_table(), **COLUMNS).details.gave_way


def test_a_later_fit_goes_on_from_the_gp_and_tries_the_networks_again(model):
    later = renyinp.fit(lines_table(seed=2), start=model, members=1, steps=3, seed=1)
    assert not later.details.gave_way
    # Weights that were drawn afresh, from another seed, would be unrelated.
    before, after = (each.pooled_gps[0].gp.first_bias for each in (model, later))
    assert torch.cosine_similarity(before, after, 0) > 0.8


def test_counts_and_levels_give_way_too(spoiled_fit):
    table = ward_table()
    model = spoiled_fit(table, task="id", x="day", y=["fits", "relapse"], kinds={"fits": "count"}, steps=3)
    assert model.details.gave_way
    found = renyinp.predict(model, table.head(12), samples=1)
    assert found.relapse_mean.between(0, 1).all()
    assert (found.fits_sample1 % 1 == 0).all()

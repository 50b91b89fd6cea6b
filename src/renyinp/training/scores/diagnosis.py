"""A model's weights, latent and calibration as a few tables, and a verdict on them."""

from dataclasses import dataclass, field

import pandas as pd
import torch

from renyinp.method.bound import renyi_bound
from renyinp.method.distributions import Predictive
from renyinp.method.distributions.mixture import points_from
from renyinp.method.distributions.particles import marginals
from renyinp.method.objectives import Objective
from renyinp.method.tasks import Tasks
from renyinp.training.particles import PARTICLES
from renyinp.training.run import Run
from renyinp.training.scores.metrics import NOMINAL, covered, marginal_ll, masked_mean
from renyinp.training.scores.task_particles import predict_batches
from renyinp.training.scores.weights import Weights, collapse, weights_of
from renyinp.training.trained_network import TrainedNetwork

_ALPHAS = (0.0, 0.3, 0.5, 0.7, 0.9, 1.0, 1.5)
_COUNTS = (1, 2, 8, 32, 128)
_LEVELS = (0.5, 0.8, NOMINAL, 0.95, 0.99)
_CONTEXT_BINS = 5
_ACTIVE_KL = 0.01
"""A latent unit is active if its own KL from posterior to prior is over this many nats a task."""
_ONE_PARTICLE = 1.5
"""With a lower effective sample size, one particle has about four fifths of the weight."""
_LEAST_COVERAGE = 0.85
_MOST_IN_THE_CENTRAL_HALF = 0.65
_NOT_FINITE = "The model's outputs are not finite: its training has diverged, or these data have other units."


@dataclass(frozen=True)
class Diagnosis:
    """What `diagnose` found. A figure that the model lacks is None, and such a table is empty."""

    subject: str
    tasks: int
    alpha: float
    particles: int
    kl: float | None
    active_units: int | None
    latent_units: int | None
    ess: pd.DataFrame = field(repr=False)
    bound: pd.DataFrame = field(repr=False)
    calibration: pd.DataFrame = field(repr=False)
    by_context: pd.DataFrame = field(repr=False)
    verdict: str

    def to_json(self) -> str:
        """Every field, with each table as a list of its rows."""
        fields = {
            name: value.to_dict("records") if isinstance(value, pd.DataFrame) else value
            for name, value in vars(self).items()
        }
        # pandas writes NaN as null, which the standard library can't.
        return pd.Series(fields).to_json(indent=2, force_ascii=False)

    def __str__(self) -> str:
        parts = [f"{self.subject}, over {self.tasks:,} validation tasks"]
        if self.kl is not None:
            units = (
                "" if self.latent_units is None else f"; {self.active_units} of {self.latent_units} units are active"
            )
            parts.append(f"KL from posterior to prior: {self.kl:z.3f} nats a task{units}")
        if len(self.ess):
            table = self.bound.pivot(index="alpha", columns="particles", values="bound").rename(columns="K={}".format)
            table = self.ess.set_index("alpha").join(table).reset_index().rename(columns={"alpha": "α", "ess": "ESS"})
            heading = f"The weights' effective sample size (ESS) of {self.particles}, and the bound in nats a point"
            parts.append(_section(heading, table))
        if len(self.calibration):
            parts.append(_section("The share of targets inside each central interval", self.calibration))
        parts.append(_section("The target log-likelihood by the number of context points", self.by_context))
        return "\n\n".join([*parts, self.verdict])


def _section(heading: str, table: pd.DataFrame) -> str:
    return f"{heading}:\n{table.round(3).to_string(index=False)}"


def diagnosis_of(model: TrainedNetwork, objective: Objective, tasks: Tasks, subject: str, seed: int) -> Diagnosis:
    alpha = float(objective.alpha)
    has_latent = model.network.noise.width > 0
    alphas = sorted({*_ALPHAS, alpha}) if has_latent else []
    counts = sorted({*_COUNTS, objective.particles})
    weights = weights_of(model.network, tasks, counts[-1], objective.guided, seed)
    ess = [(each, weights.ess(each, objective.particles)) for each in alphas]
    bounds = [(each, count, _mean_bound(weights, each, count)) for each in alphas for count in counts]
    calibration, by_context = _predictive_tables(model, tasks, seed)
    verdict = _on_the_latent(weights if has_latent else None, model.run.replace(objective=objective))
    verdict += _on_the_intervals(calibration.set_index("level").coverage)
    units = weights.unit_kls
    return Diagnosis(
        subject=subject,
        tasks=tasks.size,
        alpha=alpha,
        particles=objective.particles,
        kl=weights.kl,
        active_units=None if units is None else int((units > _ACTIVE_KL).sum()),
        latent_units=None if units is None else len(units),
        ess=pd.DataFrame(ess, columns=["alpha", "ess"]),
        bound=pd.DataFrame(bounds, columns=["alpha", "particles", "bound"]),
        calibration=calibration,
        by_context=by_context,
        verdict=verdict if weights.log_weights.isfinite().all() else _NOT_FINITE,
    )


def _mean_bound(weights: Weights, alpha: float, particles: int) -> float:
    return (renyi_bound(weights.in_groups(particles), alpha) / weights.points.clamp(min=1)).mean().item()


def _predictive_tables(model: TrainedNetwork, tasks: Tasks, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The calibration, and the target LL by context size. Counts and levels have no exact central intervals."""
    levels = () if model.run.data.links else _LEVELS
    rows = []
    for _, likelihood, (context, target) in predict_batches(model.network, tasks, PARTICLES, seed, "validation"):
        at_target = points_from(marginals(likelihood), context.slots)
        inside = covered(Predictive(at_target), target.y, levels) if levels else []
        shares = [masked_mean(each.flatten(1), target.mask.flatten(1), 0.0) for each in inside]
        rows.append(torch.stack([context.present.sum(-1), marginal_ll(at_target, target), *shares], 1).cpu())
    by_task = pd.DataFrame(torch.cat(rows).double().numpy(force=True), columns=["context", "ll", *levels])
    calibration = pd.DataFrame({"level": levels, "coverage": [by_task[level].mean() for level in levels]})
    bins = (by_task.context.rank(method="min") - 1) * _CONTEXT_BINS // len(by_task)
    by_context = by_task.astype({"context": int}).groupby(bins)
    table = by_context.agg(
        least=("context", "min"),
        most=("context", "max"),
        tasks=("ll", "size"),
        target_ll=("ll", "mean"),
        se=("ll", "sem"),
    )
    return calibration, table.reset_index(drop=True)


def _on_the_latent(weights: Weights | None, run: Run) -> str:
    objective = run.objective
    if weights is None:
        return "This model draws no latent variable, so α and K do nothing."
    if evidence := collapse(weights.kl, weights.spread, run):
        return f"The latent has collapsed: {evidence}."
    if objective.particles == 1:
        return "The latent is in use, but α does nothing with one particle; try the paper's 32."
    ess = weights.ess(float(objective.alpha), objective.particles)
    finding = f"at α = {objective.alpha:g}, {ess:.1f} of {objective.particles} particles count"
    if ess < _ONE_PARTICLE:
        return f"The weights have collapsed onto one particle: {finding}; try an α nearer 1, or more particles."
    return f"The latent is in use, and {finding}."


def _on_the_intervals(coverage: pd.Series) -> str:
    """`coverage` is by level, and may be empty."""
    if coverage.get(NOMINAL, 1) < _LEAST_COVERAGE:
        held = f"its 90% intervals hold {coverage[NOMINAL]:.0%} of the targets"
        return f" The model is overconfident: {held}; check that these data are like training's, or train on more."
    if coverage.get(0.5, 0) > _MOST_IN_THE_CENTRAL_HALF:
        held = f"its 50% intervals hold {coverage[0.5]:.0%} of the targets"
        return f" The model is too cautious: {held}; its min_std may be above the data's noise."
    return ""

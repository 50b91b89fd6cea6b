"""A methods paragraph for each kind of model, with the citation."""

from renyinp import __version__
from renyinp.applied.models import TrainedModel
from renyinp.applied.models.fields import FieldModel
from renyinp.errors import counted
from renyinp.training.data.table import TableData
from renyinp.training.run import Run

_SOFTWARE = f"renyinp {__version__}"
_OPTIMISERS = {"adam": "Adam", "soap": "SOAP"}
_REFERENCE = (
    "Reference: Wang, X., Zhao, H. and Bonilla, E. V. (2025). Rényi Neural Processes. "
    "Proceedings of the 42nd International Conference on Machine Learning."
)


def methods_of_series(model: TrainedModel) -> str:
    sentences = [f"We used {_SOFTWARE}, a library of Rényi neural processes (Wang, Zhao and Bonilla 2025)."]
    if isinstance(model.run.data, TableData):
        sentences += _of_a_table(model)
    elif model.forecaster is None:
        sentences += [_of_a_network(model)]
    if model.forecaster is not None:
        sentences += _of_a_forecaster(model)
    return " ".join([*sentences, _REFERENCE])


def methods_of_fields(model: FieldModel) -> str:
    columns = model.description.columns
    sentences = [
        f"We used {_SOFTWARE} to fit a Gaussian process, and no neural network, by its marginal likelihood.",
        "Its covariance sums a level, a linear drift, Matérn 5/2 and 3/2 terms, and noise.",
    ]
    if any(len(process.climate.stations) for process in model.processes):
        sentences += ["It also has each place's mean, and the covariance between places, over the fields of training."]
    if columns.time:
        sentences += [f"Each term's correlation decays exponentially with {columns.time[0]}."]
    return " ".join([*sentences, "The intervals were calibrated on held-out values."])


def _of_a_table(model: TrainedModel) -> list[str]:
    run = model.run
    schema = model.array_schema
    in_series = f", in {counted(len(model.seen), 'series')}" if len(model.seen) and model.own_rows is None else ""
    sentences = [f"We modelled {', '.join(schema.y)} as a function of {', '.join(schema.x)}{in_series}."]
    if any(bend and bend.low != bend.high for bend in run.data.units.y.bends):
        sentences += ["An inverse hyperbolic sine, whose centre and width were learned, transformed the values."]
    if model.has_pooled_members:
        sentences += [
            "A Gaussian process with a learned mean curve, random intercepts and slopes, four learned basis functions, "
            "a Matérn term and noise was fitted to the series by its marginal likelihood."
        ]
    if model.details.gave_way:
        sentences += ["A neural process did not improve on it for held-out series, and was left out."]
    elif model.has_pooled_members:
        sentences += [
            f"A neural process ({run.model.name}) adapted it to each series, and was trained with {_objective(run)}."
        ]
    else:
        sentences += [f"A neural process ({run.model.name}) was trained on the series with {_objective(run)}."]
    if run.data.links:
        sentences += ["Each count, level or censored value was read as an interval of a latent real value."]
    if model.held_out is not None:
        networks = counted(len(model.network.members()), "such fit" if model.details.gave_way else "network")
        sentences += [
            f"The model averages {networks}, each trained without some of the series.",
            "Those series chose its weights and calibrated its intervals, so their scores are somewhat optimistic.",
        ]
    return sentences


def _of_a_network(model: TrainedModel) -> str:
    run = model.run
    if model.is_from_own_loop:
        return f"A neural process ({run.model.name}) was trained in our own loop."
    training = run.training
    return (
        f"A neural process ({run.model.name}) was trained on {run.data.title} tasks with {_objective(run)}, "
        f"for {counted(training.steps, 'step')} of {counted(training.batch_size, 'task')}, "
        f"by {_OPTIMISERS[training.optimiser]} at a learning rate of {training.learning_rate:g}. "
        f"We kept the weights of step {model.step:,}, which scored best on validation tasks."
    )


def _of_a_forecaster(model: TrainedModel) -> list[str]:
    sentences = [
        "Each series with a regular step was forecast by exponential-smoothing filters, "
        "after a ridge regression on any inputs and holidays.",
        "A small network, pretrained on synthetic series, weighed the filters.",
    ]
    if model.related is not None:
        sentences += [
            "Their quantiles were averaged with those of a neural process, "
            f"which was trained on all the series with {_objective(model.related.run)}.",
            "Held-out rows chose the weights of that average and the width of the intervals.",
        ]
    if model.network.portable:
        sentences += ["Any other series was predicted by a neural process that was pretrained on synthetic series."]
    return sentences


def _objective(run: Run) -> str:
    if run.objective.name == "ml" and run.objective.particles == 1:
        return "maximum likelihood"
    return f"{counted(run.objective.particles, 'particle')} and the objective “{run.objective.title}”"

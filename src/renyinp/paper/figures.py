"""The paper's figures."""

from collections.abc import Sequence

from renyinp.paper.arms import COMPARED, ELBO, RENYI, TITLES, Arm
from renyinp.paper.layout import Cell, Chart, Charts, Gallery, GalleryPanel, Line
from renyinp.paper.setting import HARE_LYNX, Setting, Trial

_SWEPT = ("np", "anp", "tnpd")


def _pairs(models: Sequence[str], data: str) -> tuple[GalleryPanel, ...]:
    """Two panels for each model: under its usual objective, and under the paper's."""
    arms = ((model, COMPARED[model][at]) for model in models for at in (0, -1))
    return tuple(GalleryPanel(f"{TITLES[model]}: {arm.label}", arm.on(model, data)) for model, arm in arms)


def _varied(model: str, data: str, key: str, value: float) -> Setting:
    return COMPARED[model][-1]._replace(with_objective={key: value}).on(model, data)


def _with_2d_latent(arm: Arm) -> GalleryPanel:
    return GalleryPanel(f"NP: {arm.label}", arm._replace(with_model={"latent": 2}).on("np", "periodic"))


FIGURE_1 = Gallery(
    "figure1",
    "Figure 1",
    "Above: q(z | C) of two NPs with a two-dimensional latent, each in a latent space of its own, and A.8's "
    "analytic example, where a smaller α gives a wider posterior. Below: the two NPs' predictions of that task.",
    (_with_2d_latent(ELBO), _with_2d_latent(RENYI)),
    context=30,
    latents=True,
)

FIGURE_2 = Gallery(
    "figure2",
    "Figure 2",
    "Trained on simulated Lotka-Volterra series, and predicting the real lynx pelts.",
    _pairs(("anp", "tnpd"), "lotka-volterra"),
    context=30,
    trial=HARE_LYNX,
)


def figure_3(alphas: Sequence[float]) -> Charts:
    def chart(model: str, data: str) -> Chart:
        points = tuple((alpha, Cell(_varied(model, data, "alpha", alpha), "validation_ll")) for alpha in alphas)
        return Chart(TITLES[model], "α", "validation LL", (Line("mean ± std over seeds", points),))

    caption = "Marginal target LL on validation tasks by α, with the best α marked."
    return Charts("figure3", "Figure 3", caption, tuple(chart(m, d) for d in ("rbf", "mnist") for m in _SWEPT), 3)


def _by_particles(kind: str) -> Chart:
    def line(model: str) -> Line:
        cells = ((count, Cell(_varied(model, "rbf", "particles", count), f"{kind}_ll")) for count in (1, 8, 16, 32, 50))
        return Line(TITLES[model], tuple(cells))

    return Chart(kind.capitalize(), "K in training", f"{kind} LL", tuple(map(line, _SWEPT)))


def _by_context(model: str) -> Line:
    setting = COMPARED[model][-1].on(model, "rbf")
    return Line(
        TITLES[model],
        tuple((size, Cell(setting, trial=Trial.with_context(size))) for size in range(5, 96, 10)),
    )


FIGURE_4 = Charts(
    "figure4",
    "Figure 4",
    "Marginal test LL, as mean ± std over seeds, by the number of particles in training and by the number of "
    "context points in the test. Training had at most 46.",
    (
        _by_particles("context"),
        _by_particles("target"),
        Chart("Target", "context points", "target LL", tuple(map(_by_context, (*_SWEPT, "banp", "vnp")))),
    ),
    3,
)

GALLERIES = tuple(
    Gallery(
        f"figure{number}",
        f"Figure {number}",
        "One test task, under each model's usual objective (left) and the Rényi objective (right).",
        _pairs(list(COMPARED), data),
        context,
    )
    for number, data, context in ((5, "rbf", 10), (6, "matern", 10), (7, "periodic", 40))
)

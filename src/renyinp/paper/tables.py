"""The paper's tables, with the controls that it lacks. Its Table 3 holds no results."""

from collections.abc import Mapping, Sequence
from typing import Any

from renyinp.paper import printed
from renyinp.paper.arms import COMPARED, ELBO, ML, NOISY_ML, RENYI, RENYI_ML, TITLES, WEIGHTED, Arm
from renyinp.paper.layout import Block, Cell, Row, Table
from renyinp.paper.setting import HARE_LYNX, SEEN_CLASSES, TEST, Trial

_SIX = [(data, TEST) for data in ("rbf", "matern", "periodic", "mnist", "svhn", "celeba")]
_BOTH = ("context", "target")
_HEADERS = ("Model", "Set", "Objective")
_VI_NOTE = "The paper's L_VI row is not the true ELBO, so it stands beside both elbo and renyi at α = 0."


def _blocks(
    arms: Mapping[str, Sequence[Arm]],
    sets: Sequence[str],
    columns: Sequence[tuple[str, Trial]],
    figures: printed.Figures,
    with_data: dict[str, Any] | None = None,
) -> tuple[Block, ...]:
    def row(model: str, kind: str, arm: Arm) -> Row:
        given = dict(enumerate(figures.get((model, kind, arm.printed or ""), [])))
        score = kind if kind == "seconds" else f"{kind}_ll"
        cells = (
            Cell(arm.on(model, data, with_data), score, trial, given.get(at))
            for at, (data, trial) in enumerate(columns)
        )
        return Row(arm.label, tuple(cells), given[len(_SIX)].mean if len(_SIX) in given else None)

    return tuple(
        Block((TITLES[model], kind), tuple(row(model, kind, arm) for arm in compared))
        for model, compared in arms.items()
        for kind in sets
    )


def _annealed(objective: str) -> Arm:
    return Arm(f"{objective}, α annealed", objective, "anneal", {"alpha": "anneal"})


TABLE_1 = Table(
    "table1",
    "Table 1",
    f"Marginal test LL. {_VI_NOTE} Under ml, TNP-D has no noise; renyi-ml at α = 0 is ml with it. "
    "Our ranks are among all the rows of a block, on the data sets where every row has a score; the paper's are "
    "among its own rows.",
    _HEADERS,
    _blocks(COMPARED, _BOTH, _SIX, printed.CLEAN),
    ranked=True,
)

TABLE_2 = Table(
    "table2",
    "Table 2",
    "Marginal test LL of TNP-D on data unlike its training data. "
    "Hare-Lynx is the mean over seeded splits with 30 context years, where the paper has one split.",
    _HEADERS,
    _blocks(
        {"tnpd": (ML, NOISY_ML, RENYI_ML)},
        _BOTH,
        [("lotka-volterra", TEST), ("lotka-volterra", HARE_LYNX), ("emnist", SEEN_CLASSES), ("emnist", TEST)],
        printed.SHIFTED,
    ),
    column_notes=("", "", ", classes 0–10", ", classes 11–46"),
)

TABLE_4 = Table(
    "table4",
    "Table 4",
    "Marginal target LL when the context's y becomes 0.7 y + 0.3 ε, in training and test. This follows the "
    f"paper's text; its figures come from code that corrupts the data in another way. {_VI_NOTE}",
    _HEADERS,
    _blocks(
        dict.fromkeys(("np", "anp"), (ELBO, WEIGHTED, RENYI)),
        ["target"],
        _SIX,
        printed.NOISY,
        {"context_noise": 0.3},
    ),
)

TABLE_5 = Table(
    "table5",
    "Table 5",
    f"Marginal test LL when α falls linearly from 1 to 0 during training. {_VI_NOTE}",
    _HEADERS,
    _blocks(
        dict.fromkeys(("np", "anp"), (ELBO, WEIGHTED, _annealed("renyi")))
        | {"tnpd": (ML, NOISY_ML, _annealed("renyi-ml"))},
        _BOTH,
        _SIX[:5],
        printed.CLEAN,
    ),
)

_SEPARATE = Arm("elbo, separate encoders", "elbo", "separate", with_model={"separate_posterior": True})
TABLE_6 = Table(
    "table6",
    "Table 6",
    "Marginal test LL when the prior and the posterior have encoders of their own.",
    _HEADERS,
    _blocks(dict.fromkeys(("np", "anp"), (_SEPARATE, RENYI)), _BOTH, _SIX[:5], printed.CLEAN),
)

TABLE_7 = Table(
    "table7",
    "Table 7",
    "Seconds of training and validation: a run's share of its stack's time, on the hardware named below. "
    "The runs of a stack share one measurement, so there is no test, and a larger stack lowers the share. "
    "elbo and renyi do the same arithmetic, and share a stack when they are trained together. "
    "The paper's are on a GPU.",
    ("Model", "Measure", "Objective"),
    _blocks(dict.fromkeys(("np", "anp"), (ELBO, RENYI)), ["seconds"], _SIX[:5], printed.CLEAN),
)

_DEFAULT = Arm("default", "renyi")
_OPTIONS = {
    "np": (
        Arm("no latent path (cnp, ml)", "ml", model="cnp"),
        Arm("flow prior, 4 layers", "renyi", with_model={"flow_layers": 4}),
        Arm("doubly reparameterised", "renyi", with_objective={"gradient": "dreg"}),
        _DEFAULT,
    ),
    "anp": (Arm("Nyström, 16 landmarks", "renyi", with_model={"landmarks": 16}), _DEFAULT),
}
EXTENSIONS = Table(
    "extensions",
    "Extensions",
    "Test LL with what the paper proposes and leaves undone, each against the default under renyi at α = 0.7.",
    ("Model", "Set", "Option"),
    _blocks(_OPTIONS, ("target", "joint"), _SIX[:1], {}),
)

CONVNP = Table(
    "convnp",
    "The ConvNP",
    "Test LL of the ConvNP, which the paper lacks, under the bound at α = 1 (elbo), 0 and 0.7.",
    _HEADERS,
    _blocks({"convnp": (ELBO, WEIGHTED, RENYI)}, ("target", "joint"), _SIX[:1], {}),
)

_WITH_32 = tuple(
    arm._replace(with_objective=(arm.with_objective or {}) | {"particles": 32}) for arm in (WEIGHTED, ML, RENYI)
)
PARTICLES = Table(
    "particles",
    "32 particles",
    "Test LL of the NP with the paper's 32 particles, whatever the budget. Table 1 has it with the budget's own.",
    _HEADERS,
    _blocks({"np": _WITH_32}, ["target"], _SIX[:1], printed.CLEAN),
)

TABLES = (TABLE_1, TABLE_2, TABLE_4, TABLE_5, TABLE_6, TABLE_7)

"""What a user says of a table's outputs, and how that becomes part of its schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from renyinp.applied.inputs.observations.frames import UserFrame
from renyinp.applied.inputs.observations.observations import Observations
from renyinp.applied.inputs.observations.output_kinds import output_of, suggest_counts
from renyinp.applied.inputs.spreadsheets.cells import column_key
from renyinp.errors import InputError, counted, notify, unknown
from renyinp.training.data.links import ABOVE, BELOW
from renyinp.training.data.schema import TableSchema

Kinds = Mapping[str, str | Sequence[object]]
_Given = TypeVar("_Given")


@dataclass(frozen=True)
class Declared:
    """What a user said of the outputs. The fields are the arguments of `renyinp.fit` with the same names."""

    kinds: Kinds = field(default_factory=dict)
    censored: str | Mapping[str, str] | None = None
    exposure: str | None = None
    sold_out: str | None = None

    def flag_columns(self, outputs: Sequence[str]) -> list[str]:
        """For each output, the column that marks its censored values, or an empty name."""
        if self.sold_out and self.censored:
            raise InputError("give either --sold-out or --censored, not both")
        if self.sold_out:
            return [self.sold_out] * len(outputs)
        if isinstance(self.censored, str) and len(outputs) > 1:
            raise InputError(f"with several outputs, say whose flags these are: --censored OUTPUT={self.censored}")
        named = {outputs[0]: self.censored} if isinstance(self.censored, str) else self.censored or {}
        return [name or "" for name in by_output(named, outputs)]


def by_output(given: Mapping[str, _Given], outputs: Sequence[str]) -> list[_Given | None]:
    """What was given for each output, whose name may be in another letter case."""
    if not isinstance(given, Mapping):
        raise InputError(f"give a dict with an entry for each output that it is about, not {given!r}")
    for name in given:
        if column_key(name) not in map(column_key, outputs):
            raise unknown("output", name, outputs)
    by_key = {column_key(name): value for name, value in given.items()}
    return [by_key.get(column_key(name)) for name in outputs]


def with_outputs(source: UserFrame, schema: TableSchema, declared: Declared, flags: list[str]) -> TableSchema:
    kinds = by_output(declared.kinds, schema.y)
    if declared.exposure is not None and kinds == [None]:
        kinds = ["count"]
    outputs = [output_of(source.column(name), kind) for name, kind in zip(schema.y, kinds, strict=True)]
    for name, output, flag in zip(schema.y, outputs, flags, strict=True):
        if flag and output.levels:
            raise InputError(f"only real numbers and counts can be censored, but {name!r} is {output.kind}")
    if declared.exposure is not None and all(output.kind != "count" for output in outputs):
        raise InputError("an exposure multiplies a count, so give --kind COL=count too")
    if declared.exposure is not None and schema.inputs[-1].kind != "number":
        raise InputError(f"the exposure {declared.exposure!r} must be plain numbers, such as the days at risk")
    outputs = [
        output.replace(flags=flag, flags_sell_outs=bool(declared.sold_out))
        for output, flag in zip(outputs, flags, strict=True)
    ]
    return schema.replace(output_kinds=outputs, has_exposure=declared.exposure is not None)


def settled(observations: Observations, declared: Declared) -> Observations:
    """The observations, with the censoring that their values show. Outputs that are all plain get no kinds."""
    schema = observations.schema
    outputs = []
    for at, (name, output, kind) in enumerate(
        zip(schema.y, schema.outputs, by_output(declared.kinds, schema.y), strict=True)
    ):
        is_censored = bool(observations.is_censored[:, at].any())
        if is_censored and observations.sides is not None:
            below, above = (int((observations.sides[:, at] == side).sum()) for side in (BELOW, ABOVE))
            notify(f"column {name!r} is censored: {counted(below, 'value')} below a limit, and {above:,} above one")
        if kind is None and output.kind == "real":
            suggest_counts(name, observations.y[:, at])
        outputs.append(output.replace(is_censored=is_censored or bool(output.flags)))
    are_plain = all(output.is_plain for output in outputs)
    return replace(observations, schema=schema.replace(output_kinds=() if are_plain else outputs))

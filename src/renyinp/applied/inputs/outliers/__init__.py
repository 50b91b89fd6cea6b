"""The one rule by which tables, forecasts and fields leave out a value as a code or a typo. It needs only arrays."""

from renyinp.applied.inputs.outliers.outlier_checks import Circumstances
from renyinp.applied.inputs.outliers.rule import KEEPING, codes_in, typos_in

__all__ = ["KEEPING", "Circumstances", "codes_in", "typos_in"]

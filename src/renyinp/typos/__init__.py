"""The one rule by which tables, forecasts and fields leave out a value as a code or a typo. It needs only arrays."""

from renyinp.typos.rule import KEEPING, codes_in, typos_in
from renyinp.typos.witnesses import Circumstances

__all__ = ["KEEPING", "Circumstances", "codes_in", "typos_in"]

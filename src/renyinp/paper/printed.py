"""The figures in the tables of Wang, Zhao and Bonilla (2025), as mean±std over five seeds."""

from renyinp.paper.layout import Printed

# Columns: RBF, Matérn 5/2, periodic, MNIST, SVHN, CelebA, average rank.
_TABLE_1 = """
np context vi      0.69±0.01 0.56±0.02 -0.49±0.01 0.99±0.01 3.24±0.02 1.71±0.04 2.3
np context ml      0.68±0.02 0.55±0.02 -0.48±0.03 1.00±0.01 3.22±0.03 1.70±0.03 2.5
np context rnp     0.78±0.01 0.66±0.01 -0.49±0.00 1.01±0.02 3.26±0.01 1.72±0.05 1.2
np target vi       0.26±0.01 0.09±0.02 -0.61±0.00 0.90±0.01 3.08±0.01 1.45±0.03 2.3
np target ml       0.28±0.02 0.11±0.02 -0.61±0.01 0.92±0.01 3.07±0.02 1.47±0.02 1.8
np target rnp      0.33±0.01 0.16±0.01 -0.62±0.00 0.91±0.01 3.09±0.01 1.45±0.03 1.7
anp context vi     1.38±0.00 1.38±0.00 0.65±0.04 1.38±0.00 4.14±0.00 3.92±0.07 1.3
anp context ml     1.38±0.00 1.38±0.00 0.63±0.03 1.38±0.00 4.14±0.01 3.86±0.07 1.7
anp context rnp    1.38±0.00 1.38±0.00 1.22±0.02 1.38±0.00 4.14±0.00 3.97±0.03 1.0
anp target vi      0.81±0.00 0.64±0.00 -0.91±0.02 1.06±0.01 3.65±0.01 2.24±0.03 1.7
anp target ml      0.80±0.00 0.64±0.00 -0.89±0.02 1.04±0.01 3.65±0.01 2.23±0.03 2.2
anp target rnp     0.84±0.00 0.67±0.00 -0.57±0.01 1.05±0.01 3.61±0.02 2.24±0.02 1.3
banp context vi    1.43±0.03 1.04±0.08 -0.65±0.02 0.81±0.84 2.76±0.59 1.65±0.01 2.3
banp context ml    1.30±0.09 0.69±0.05 -0.70±0.07 3.62±0.06 4.87±0.05 2.02±0.02 2.3
banp context rnp   1.45±0.04 1.01±0.04 -0.41±0.02 3.85±0.09 4.88±0.05 2.00±0.02 1.3
banp target vi     1.19±0.03 0.79±0.09 -0.89±0.01 0.24±0.64 2.60±0.50 1.30±0.01 2.5
banp target ml     1.12±0.08 0.53±0.04 -0.91±0.05 3.56±0.06 4.29±0.04 1.63±0.01 2.3
banp target rnp    1.22±0.04 0.79±0.03 -0.72±0.02 3.79±0.09 4.31±0.02 1.61±0.02 1.2
tnpd context ml    2.58±0.01 2.57±0.01 -0.52±0.00 1.73±0.11 10.63±0.12 4.61±0.27 1.8
tnpd context rnp   2.59±0.00 2.59±0.00 -0.52±0.00 1.81±0.12 10.72±0.08 4.66±0.23 1.0
tnpd target ml     1.38±0.01 1.03±0.00 -0.59±0.00 1.63±0.07 6.69±0.04 2.45±0.05 1.8
tnpd target rnp    1.41±0.00 1.04±0.00 -0.59±0.00 1.67±0.07 6.71±0.04 2.46±0.06 1.0
vnp context vi     1.37±0.00 1.37±0.00 1.23±0.03 1.60±0.10 0.80±0.00 0.08±0.03 2.0
vnp context rnp    1.38±0.00 1.38±0.00 1.32±0.01 3.63±0.39 4.00±0.06 2.65±0.06 1.0
vnp target vi      0.90±0.02 0.70±0.03 -0.49±0.00 1.59±0.10 0.80±0.00 0.08±0.03 2.0
vnp target rnp     0.92±0.01 0.71±0.03 -0.48±0.00 3.62±0.37 3.89±0.06 2.49±0.06 1.0
"""

# Columns: Lotka-Volterra, Hare-Lynx, EMNIST classes 0 to 10, EMNIST classes 11 to 46.
_TABLE_2 = """
tnpd context ml    3.09±0.22 -0.59±0.47 1.54±0.05 0.03±0.97
tnpd context rnp   3.32±0.15 -0.17±0.31 1.52±0.08 0.96±0.18
tnpd target ml     1.98±0.11 -4.44±0.41 1.56±0.07 -0.20±0.57
tnpd target rnp    2.12±0.06 -3.63±0.09 1.47±0.12 0.70±0.15
"""

_TABLE_4 = """
np target vi       -0.53±0.01 -0.56±0.01 -0.74±0.00 0.76±0.02 2.81±0.04 0.89±0.07
np target rnp      -0.45±0.01 -0.50±0.01 -0.73±0.00 0.83±0.02 2.98±0.01 1.16±0.02
anp target vi      -2.43±0.19 -2.15±0.18 -0.99±0.01 0.90±0.02 2.83±0.06 1.55±0.05
anp target rnp     -2.29±0.12 -2.11±0.15 -1.20±0.03 0.96±0.01 3.11±0.02 1.82±0.03
"""

# The rows that Tables 5 and 6 add to those of Table 1. Neither has CelebA.
_TABLES_5_AND_6 = """
np context anneal     0.75±0.02 0.61±0.02 -0.49±0.00 1.01±0.01 3.26±0.01
np target anneal      0.31±0.01 0.13±0.01 -0.61±0.00 0.92±0.01 3.10±0.01
anp context anneal    1.38±0.00 1.38±0.00 0.97±0.11 1.38±0.00 4.14±0.00
anp target anneal     0.83±0.01 0.66±0.01 -0.71±0.05 1.06±0.01 3.65±0.01
tnpd context anneal   2.58±0.01 2.57±0.01 -0.52±0.00 1.94±0.02 10.73±0.57
tnpd target anneal    1.39±0.00 1.03±0.00 -0.59±0.00 1.56±0.02 6.71±0.24
np context separate   0.56±0.02 0.41±0.01 -0.50±0.00 1.00±0.03 3.21±0.01
np target separate    0.18±0.01 0.01±0.00 -0.61±0.00 0.90±0.02 3.05±0.01
anp context separate  1.38±0.00 1.38±0.00 -0.17±0.25 1.38±0.00 4.14±0.00
anp target separate   0.80±0.01 0.63±0.01 -0.70±0.02 1.06±0.00 3.66±0.01
"""

_TABLE_7 = """
np seconds vi      1028 1015 1067 3231 4620
np seconds rnp     1108 1000 1048 3058 4780
anp seconds vi     1585 1620 1721 3770 5391
anp seconds rnp    1712 1693 1671 3605 5444
"""

Figures = dict[tuple[str, ...], list[Printed]]
"""The paper's rows, keyed by model, set of points and objective."""


def _parse(text: str) -> Figures:
    rows = (line.split() for line in text.splitlines() if line)
    return {tuple(words[:3]): [Printed(*map(float, word.split("±"))) for word in words[3:]] for words in rows}


CLEAN = _parse(_TABLE_1 + _TABLES_5_AND_6 + _TABLE_7)
SHIFTED = _parse(_TABLE_2)
NOISY = _parse(_TABLE_4)

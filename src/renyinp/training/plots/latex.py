"""Text for a LaTeX table."""

_SPELLINGS = {
    **{char: f"\\{char}" for char in "_%&#${}"},
    **{
        char: rf"\text{name}{{}}" for char, name in zip("\\~^", ("backslash", "asciitilde", "asciicircum"), strict=True)
    },
    **{char: f"${char}$" for char in "<>|"},
    **{"α": r"$\alpha$", "Δ": r"$\Delta$", "±": r"$\pm$", "ε": r"$\epsilon$", "–": "--", "−": "$-$"},
    **{"é": r"\'e", "ö": r"\"o", "“": "``", "”": "''", "\n": " "},
}


def escaped(text: str) -> str:
    r"""LaTeX that prints this text, and does nothing else.

    >>> print(escaped(r"α_1 & \input{x}"))
    $\alpha$\_1 \& \textbackslash{}input\{x\}
    """
    return text.translate(str.maketrans(_SPELLINGS))

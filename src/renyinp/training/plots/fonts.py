"""Fonts for users' names in scripts that matplotlib's own font lacks."""

import unicodedata

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from renyinp.errors import notify

_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")
_REPLACEMENT = "\ufffd"


def use_fonts_that_cover(figure: Figure) -> None:
    """Add installed fonts that have the missing characters. Any that are left get one notice, and a plain mark."""
    texts = figure.findobj(Text)
    own_font = font_manager.findfont(font_manager.FontProperties())
    missing = _lacking(own_font, {char for text in texts for char in text.get_text() if char.isprintable()})
    if not missing:
        return
    families = []
    for font in font_manager.fontManager.ttflist:
        # The Last Resort font has every character, as a box.
        if missing and font.weight == 400 and font.style == "normal" and not font.name.startswith("Last Resort"):
            left = _lacking(font.fname, missing)
            families += [font.name] if left != missing else []
            missing = left
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
        text.set_text(text.get_text().translate(dict.fromkeys(map(ord, missing), _REPLACEMENT)))
    if missing:
        example = min(missing)
        script = unicodedata.name(example, "this script").split()[0].split("-")[0]
        font_name = "Noto Sans CJK" if script in _EAST_ASIAN else f"the Noto font for {script.capitalize()}"
        notify(
            f"no installed font has characters such as {example!r}, so the plot shows {_REPLACEMENT} for them; "
            f"install {font_name}, and remove matplotlib's font cache in {matplotlib.get_cachedir()}"
        )


def _lacking(font_file: str, characters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(font_file)
    except (OSError, RuntimeError):
        # matplotlib's list of fonts outlives their files.
        return characters
    return {char for char in characters if not font.get_char_index(ord(char))}

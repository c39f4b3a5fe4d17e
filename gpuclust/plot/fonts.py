"""Fonts for text that matplotlib's own font lacks, such as Chinese."""

from collections.abc import Iterator
from contextlib import suppress

from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, findfont, findSystemFonts, fontManager, get_font
from matplotlib.text import Text

# These are tried first. A font for Japanese also has most Chinese letters, in other shapes.
_PREFERRED = ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Noto Sans CJK JP")


def use_installed_fonts(figure: Figure) -> None:
    """Let each text of a figure take the letters that its font lacks from an installed font."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    lacking: set[int] = set()
    for text in texts:
        letters = {ord(letter) for letter in text.get_text() if letter.isprintable()}
        lacking |= letters - _letters_of(findfont(text.get_fontproperties()), letters)
    families = list(_families_with(lacking)) if lacking else []
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])


def _letters_of(path: str, letters: set[int]) -> set[int]:
    """Those of the letters that a font file has."""
    font = get_font(path)
    return {letter for letter in letters if font.get_char_index(letter)}


def _families_with(letters: set[int]) -> Iterator[str]:
    """Installed families that have these letters between them, as far as any has."""
    for font in _installed_fonts():
        found = _letters_of(font.fname, letters)
        if found:
            yield font.name
            letters = letters - found
        if not letters:
            return


def _installed_fonts() -> list[FontEntry]:
    """One font of each family, the best for a chart first.

    Matplotlib lists the fonts once, at its first run, and keeps that list for good. So the fonts
    that were installed since then are added here.
    """
    paths = set(findSystemFonts())
    for path in sorted(paths - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):  # a damaged file, or one of bitmaps
            fontManager.addfont(path)
    by_family = {font.name: font for font in fontManager.ttflist if font.fname in paths}
    preferred = [by_family.pop(name) for name in _PREFERRED if name in by_family]
    return preferred + sorted(
        by_family.values(), key=lambda font: ("Sans" not in font.name, font.name)
    )

"""The report's colours.

Orange and grey mean above and below everyone, so no segment has either.
"""

ABOVE = "#f08c1e"
BELOW = "#8b9099"

# One for each of the most segments that there can be. The first seven are from the palettes of
# Okabe and Ito and of Paul Tol, which were made for colour-blind readers.
SEGMENT_COLOURS = (
    *("#0072b2", "#009e73", "#cc79a7", "#332288", "#56b4e9", "#882255", "#999933"),
    *("#a259e6", "#14532d", "#d81b60", "#2dd4bf", "#2547f4", "#7ac943", "#d633c7"),
    *("#0b4f6c", "#b7a6ff", "#5c6b00", "#ff9ecb", "#5b0f8f", "#00a2b8"),
)

_DEEPEST_SHADE = 200  # the opacity, out of 255, under which text stays legible


def shade(contrast: float) -> str:
    """The background for a figure with this contrast, as #rrggbbaa."""
    colour = ABOVE if contrast > 0 else BELOW
    opacity = int(_DEEPEST_SHADE * min(abs(contrast), 1))
    return f"{colour}{opacity:02x}"

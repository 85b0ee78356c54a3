"""Each contender's time on each job, as bars in SVG."""

from collections.abc import Sequence
from html import escape

from akd_bench.figures import Row
from akd_bench.report import show_seconds

COLUMNS = 4
PANEL_WIDTH, PANEL_HEIGHT = 220, 125
TOP, MARGIN = 36, 14
NAME_WIDTH, LONGEST_BAR, LINE_HEIGHT = 56, 96, 18
OWN_COLOUR, PEER_COLOUR = "#0b5cad", "#b4b4b4"
BOLD = ' font-weight="bold"'


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def _panel(row: Row, left: int, top: int) -> list[str]:
    """One job, on a scale of its own."""
    parts = [_text(left, top + LINE_HEIGHT, row.case, BOLD)]
    for line, (name, seconds) in enumerate(row.seconds.items(), 2):
        x, y = left + NAME_WIDTH, top + line * LINE_HEIGHT
        width = LONGEST_BAR * seconds / max(row.seconds.values())
        colour = OWN_COLOUR if name == "akd" else PEER_COLOUR
        parts += [
            _text(left, y, name),
            f'<path d="M{x} {y - 4}h{max(width, 1):.1f}" stroke="{colour}" stroke-width="12"/>',
            _text(x + width + 5, y, show_seconds(seconds)),
        ]
    return parts


def draw(title: str, rows: Sequence[Row]) -> str:
    width = MARGIN + COLUMNS * PANEL_WIDTH
    height = TOP + -(-len(rows) // COLUMNS) * PANEL_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(MARGIN, 24, title, ' font-size="14"'),
    ]
    for number, row in enumerate(rows):
        line, column = divmod(number, COLUMNS)
        parts += _panel(row, MARGIN + column * PANEL_WIDTH, TOP + line * PANEL_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])

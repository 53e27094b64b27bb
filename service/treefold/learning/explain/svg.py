"""A view of a tree as an SVG picture.

The tree runs from left to right, so that more leaves make it longer but no wider. Each node is a
card headed by the condition that leads to it. Text is monospaced, which makes its width known
without a font at hand.
"""

import textwrap
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from typing import Any

from treefold.learning.explain.rules_and_dot import (
    ROOT_CAPTION,
    footnote,
    outcomes,
    printable,
    shares_rows,
)
from treefold.schemas.explanations import TreeNode, TreeView

_CELL, _LINE, _PADDING, _BAR = 7.3, 16, 8, 5
_MARGIN, _ROW_GAP, _COLUMN_GAP = 12, 8, 32
_LINE_CELLS, _MAX_LINES, _MAX_TARGETS, _KEY_CELLS = 30, 12, 6, 90
# Up to this height a parent stands midway between its children. In a taller tree it stands
# beside the first, so that the root is in view from the start.
_MAX_CENTRED = 800
_COLOURS = ("#4c8dd9", "#ee8a2e", "#3aa981", "#d1609f", "#d4b62c", "#8b72d6", "#4fbcd6", "#9a8f84")

# The light colours are attributes, which every renderer reads.
_STYLE = """
svg.treefold-tree:root { color-scheme: light dark }
@media (prefers-color-scheme: dark) {
  .treefold-tree .ground { fill: #14181e }
  .treefold-tree .card { fill: #212730; stroke: #566170 }
  .treefold-tree text { fill: #e8ecf1 }
  .treefold-tree text.note { fill: #a5b0be }
}"""
_TEXT_ATTRIBUTES = {"test": ' font-weight="bold"', "outcome": "", "note": ' fill="#56616f"'}
_LINK = "#8590a0"


@dataclass
class _Card:
    node: TreeNode
    lines: list[tuple[str, str]]  # Each with its kind.
    full_text: str
    x: float = 0
    y: float = 0
    width: float = 0

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + _BAR + 2 * _PADDING

    @property
    def port(self) -> float:
        """Where links meet the card: the middle of one that has three lines."""
        return self.y + (3 * _LINE + _BAR) / 2 + _PADDING


def to_svg(view: TreeView) -> str:
    results = outcomes(view)
    cards = {node.id: _card(view, node, results[node.id]) for node in view.nodes}
    key, key_width, key_height = _draw_key(view)
    width, height = _lay_out(cards, top=key_height + _MARGIN)
    width, height = round(max(width, key_width) + _MARGIN), round(height + _MARGIN)
    bars = _bars(view)
    title = escape(printable(f"A decision tree that predicts {', '.join(view.targets)}"))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="treefold-tree" role="img" '
            f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" fill="#1b222b" '
            'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="12">',
            f"<title>{title}</title><style>{_STYLE}</style>",
            f'<rect class="ground" width="{width}" height="{height}" fill="#fff"/>',
            *key,
            *(
                _draw_link(card, cards[child])
                for card in cards.values()
                for child in card.node.children
            ),
            *map(_draw_card, cards.values(), bars),
            "</svg>\n",
        ]
    )


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _wrapped(text: str, width: int, most_lines: int) -> list[str]:
    """Long text loses its middle, since its end holds the value that tells two branches apart."""
    lines = textwrap.wrap(printable(text), width)
    if len(lines) <= most_lines:
        return lines
    n_first = most_lines // 3
    return [*lines[: n_first - 1], f"{lines[n_first - 1]} …", *lines[n_first - most_lines :]]


def _has_long_target(view: TreeView) -> bool:
    """Then the key names it once, in place of every card."""
    return len(view.targets) == 1 and len(view.adds_to or view.targets[0]) > _LINE_CELLS


def _card(view: TreeView, node: TreeNode, results: list[str]) -> _Card:
    test, shown = node.condition.text if node.condition else ROOT_CAPTION, results[:_MAX_TARGETS]
    if _has_long_target(view):
        shown = [
            results[0].removeprefix(f"{view.targets[0]} = ").removesuffix(f" to {view.adds_to}")
        ]
    parts = [("test", test), *(("outcome", each) for each in shown)]
    lines = [
        (kind, line) for kind, text in parts for line in _wrapped(text, _LINE_CELLS, _MAX_LINES)
    ]
    if len(results) > _MAX_TARGETS:
        lines.append(("note", f"and {len(results) - _MAX_TARGETS} more"))
    lines.append(("note", footnote(node)))
    return _Card(node, lines, "\n".join(map(printable, [test, *results])))


def _lay_out(cards: dict[int, _Card], top: float) -> tuple[float, float]:
    """Give each subtree a band of its own and each level a column. Returns the far corner."""
    widths: dict[int, float] = defaultdict(float)
    below: dict[int, float] = {}
    bands: dict[int, float] = {}
    for number, card in reversed(cards.items()):
        needed = max(_cells(line) for _, line in card.lines) * _CELL + 2 * _PADDING
        widths[card.node.depth] = max(widths[card.node.depth], round(needed))
        below[number] = sum(bands[child] + _ROW_GAP for child in card.node.children) - _ROW_GAP
        bands[number] = max(card.height, below[number])

    first = next(iter(cards))
    centring = 0.5 if bands[first] <= _MAX_CENTRED else 0
    cards[first].x, cards[first].y = _MARGIN, top
    for number, card in cards.items():
        card.width, next_top = (
            widths[card.node.depth],
            card.y + (bands[number] - below[number]) * centring,
        )
        card.y += (bands[number] - card.height) * centring
        for child in card.node.children:
            cards[child].x, cards[child].y = card.x + card.width + _COLUMN_GAP, next_top
            next_top += bands[child] + _ROW_GAP
    return card.x + card.width, top + bands[first]


def _classes(view: TreeView) -> list[str]:
    """The classes that have a colour each."""
    shares: Any = view.nodes[0].probabilities
    return (
        list(shares) if shares and len(view.targets) == 1 and len(shares) <= len(_COLOURS) else []
    )


def _bars(view: TreeView) -> list[list[float]]:
    """For each node, the lengths of its bar's parts as shares of the whole."""
    shares: list[Any] = [node.probabilities for node in view.nodes]
    if _classes(view):
        return [list(each.values()) for each in shares]
    if len(view.targets) > 1:
        return [[] for _ in shares]
    if shares[0]:
        return [[max(each.values())] for each in shares]
    numbers: list[Any] = [node.prediction for node in view.nodes]
    low, span = min(numbers), max(numbers) - min(numbers)
    return [[(number - low) / (span or 1)] for number in numbers]


def _draw_key(view: TreeView) -> tuple[list[str], float, float]:
    """Its shapes, and its far corner."""
    shapes, right, y = [], 0.0, _MARGIN + 12

    def add(kind: str, text: str, x: float) -> float:
        """Returns where the text ends."""
        nonlocal right
        shapes.append(_draw_text(kind, text, x, y))
        right = max(right, end := x + _cells(text) * _CELL)
        return end

    if _has_long_target(view):
        subject = f"Adds to {view.adds_to}" if view.adds_to else f"Predicts {view.targets[0]}"
        for line in _wrapped(subject, _KEY_CELLS, _MAX_LINES):
            add("outcome", line, _MARGIN)
            y += _LINE + 2
    x, classes = float(_MARGIN), _classes(view)
    for label, colour in zip(classes, _COLOURS, strict=False):
        text = " ".join(_wrapped(label, _LINE_CELLS, 4))
        if x > _MARGIN and x / _CELL + _cells(text) > _KEY_CELLS:
            x, y = _MARGIN, y + _LINE + 2
        shapes.append(f'<rect x="{x:.1f}" y="{y - 9}" width="10" height="10" fill="{colour}"/>')
        x = add("outcome", text, x + 15) + 2 * _CELL
    y += _LINE + 2 if classes else 0
    missing = "Missing values take every branch" if shares_rows(view) else "● takes missing values"
    note = f"{missing}; n is the training weight"
    if len(view.targets) == 1 and not classes:
        is_regression = view.nodes[0].probabilities is None
        note += "; bars compare the values" if is_regression else "; bars show the probability"
    add("note", note, _MARGIN)
    return shapes, right, y


def _draw_text(kind: str, text: str, x: float, y: float) -> str:
    return f'<text class="{kind}" x="{x:.1f}" y="{y:.1f}"{_TEXT_ATTRIBUTES[kind]}>{escape(text)}</text>'


def _draw_link(parent: _Card, child: _Card) -> str:
    start, end = parent.x + parent.width, child.port
    route = f"M{start:.0f} {parent.port:.1f}h{_COLUMN_GAP // 2 - 4}V{end:.1f}H{child.x:.0f}"
    link = f'<path d="{route}" fill="none" stroke="{_LINK}"/>'
    if child.node.condition and child.node.condition.missing_share == 1:
        link += f'<circle cx="{child.x - 9:.0f}" cy="{end:.1f}" r="3.5" fill="{_LINK}"/>'
    return link


def _draw_card(card: _Card, bar: list[float]) -> str:
    dashes = ' stroke-dasharray="4 3"' if card.node.n_hidden else ""
    shapes = [
        f'<g data-node="{card.node.id}" transform="translate({card.x:.0f} {card.y:.1f})">',
        f"<title>{escape(card.full_text)}</title>",
        f'<rect class="card" width="{card.width}" height="{card.height}" rx="5" fill="#f6f8fa" '
        f'stroke="#aab3bf"{dashes}/>',
    ]
    for number, (kind, line) in enumerate(card.lines, start=1):
        shapes.append(_draw_text(kind, line, _PADDING, _PADDING + number * _LINE - 6))
    x, y = float(_PADDING), card.height - _PADDING - _BAR + 1
    for share, colour in zip(bar, _COLOURS, strict=False):
        if length := share * (card.width - 2 * _PADDING):
            shapes.append(
                f'<rect x="{x:.1f}" y="{y}" width="{length:.1f}" height="{_BAR}" fill="{colour}"/>'
            )
            x += length
    return "".join([*shapes, "</g>"])

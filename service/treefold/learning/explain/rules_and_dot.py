"""A view of a tree as rules or as Graphviz DOT, and the captions that drawings share."""

import textwrap
import unicodedata
from typing import Any

from treefold.learning.explain.conditions import spell
from treefold.schemas.explanations import Condition, TreeNode, TreeView
from treefold.tables.types.rounding import write_apart

ROOT_CAPTION = "All rows"
_DOT_LINE, _DIGITS = 32, 6

_Tests = dict[tuple[str, str, str], str]  # By feature, part and operator.


def printable(text: str) -> str:
    """Line breaks and control characters as escapes: a label must not end a line or a document."""
    if text.isprintable():
        return text
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in ("Cc", "Cn", "Cs", "Zl", "Zp") else each
        for each in text
    )


def outcomes(view: TreeView) -> dict[int, list[str]]:
    """For each node, what it predicts of each target."""
    by_target = [_outcomes_of(view, target) for target in view.targets]
    return {node.id: texts for node, *texts in zip(view.nodes, *by_target, strict=True)}


def _outcomes_of(view: TreeView, target: str) -> list[str]:
    def own(values: Any) -> Any:
        return values[target] if len(view.targets) > 1 else values

    answers = [own(node.prediction) for node in view.nodes]
    if view.nodes[0].probabilities:
        return [
            f"{target} = {spell(answer)} ({own(node.probabilities)[str(answer)]:.1%})"
            for node, answer in zip(view.nodes, answers, strict=True)
        ]
    texts = write_apart(answers, _rounded, _DIGITS)
    if view.adds_to is not None:
        return [f"add {text} to {view.adds_to}" for text in texts]
    return [f"{target} = {text}" for text in texts]


def footnote(node: TreeNode) -> str:
    hidden = f", {node.n_hidden:,} more nodes" if node.n_hidden else ""
    return f"node {node.id}, n = {_rounded(round(node.weight, 2) or node.weight)}{hidden}"


def with_missing(condition: Condition) -> str:
    also_missing = condition.missing_share == 1 and condition.operator != "missing"
    return f"{condition.text} or missing" if also_missing else condition.text


def shares_rows(view: TreeView) -> bool:
    return any(node.condition and 0 < node.condition.missing_share < 1 for node in view.nodes)


def to_rules(view: TreeView) -> str:
    """One rule for each node at which the view ends."""
    by_id, results, lines = {node.id: node for node in view.nodes}, outcomes(view), []
    if shares_rows(view):
        lines.append("# A row with a missing value takes every branch, each by its weight.")
    pending = [(view.nodes[0], _tightest({}, *view.path))]
    while pending:
        node, conditions = pending.pop()
        for child in map(by_id.__getitem__, reversed(node.children)):
            pending.append((child, _tightest(conditions, child.condition)))
        if not node.children:
            premise = f"IF {' AND '.join(conditions.values())} THEN" if conditions else "ALWAYS"
            lines.append(f"{premise} {', '.join(results[node.id])}  [{footnote(node)}]")
    return "".join(f"{printable(line)}\n" for line in lines)


def to_dot(view: TreeView) -> str:
    """Conditions head the boxes that they lead to, since Graphviz lets edge labels collide."""
    lines = ["digraph tree {", '  node [shape=box, style=rounded, fontname="Helvetica"];']
    results = outcomes(view)
    for node in view.nodes:
        test = printable(with_missing(node.condition)) if node.condition else ROOT_CAPTION
        label = _dot_label([*textwrap.wrap(test, _DOT_LINE), *results[node.id], footnote(node)])
        style = ', style="rounded,dashed"' if node.n_hidden else ""
        lines.append(f"  {node.id} [label={label}{style}];")
        lines += [f"  {node.id} -> {child};" for child in node.children]
    return "\n".join([*lines, "}\n"])


def _tightest(above: _Tests, *added: Condition | None) -> _Tests:
    """Add conditions, each in place of the earlier ones that it implies."""
    tests = dict(above)
    for each in filter(None, added):
        if each.operator == "missing":
            tests = {key: text for key, text in tests.items() if key[0] != each.feature}
        text = with_missing(each)
        tests[each.feature, each.part, each.operator] = text if text == each.text else f"({text})"
    return tests


def _dot_label(lines: list[str]) -> str:
    """Graphviz reads backslashes and HTML entities even in a plain string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'


def _rounded(number: float, digits: int = _DIGITS) -> str:
    is_whole = 10 ** (digits - 1) <= abs(number) < 1e15
    return f"{number:,.0f}" if is_whole else f"{number:,.{digits}g}"

"""Why a model answers as it does, and what its trees look like."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from treefold.schemas.common import Label, Notice, Request, Response, Threshold
from treefold.schemas.datasets import ColumnType

# A number to predict, or one for each class; with several targets, either of those by target.
Amounts = float | dict[str, float] | dict[str, dict[str, float]]
Answer = Label | dict[str, Label]
TreeFormat = Literal["json", "rules", "dot", "svg"]

Scale = Literal["probability", "value", "log_odds", "logit", "log"]
_SCALES = (
    "`probability` or `value` is the answer's own. Boosting adds up the `log_odds` of each of two "
    "classes, each class's `logit` before the softmax, or for Poisson and gamma the value's `log`."
)
_LARGEST = 2**32


class Condition(Response):
    """What a row must meet to take a branch."""

    feature: str
    part: Literal["value", "month", "weekday", "hour"] = Field(description="Of a date.")
    operator: Literal["<=", ">", "in", "known", "missing"]
    threshold: Label | None = Field(
        None, description="A number, an ISO date, or a label in its column's sorted order."
    )
    categories: list[Label] | None = Field(None, description="For `in`.")
    missing_share: float = Field(description="How much of a row without a value takes this branch.")
    text: str


class Step(Condition):
    node: int = Field(description="The node that tests the row.")
    value: Label | None = Field(description="As it was sent.")


class DecisionPath(Response):
    steps: list[Step]
    node: int = Field(
        description="A leaf, or the node at which c45 shares the row between branches."
    )


class ExplanationRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "rows": [
                        {
                            "sepal_length": 6.1,
                            "sepal_width": 2.8,
                            "petal_length": 4.7,
                            "petal_width": 1.2,
                        }
                    ]
                }
            ]
        }
    )

    rows: list[dict[str, Any]] = Field(min_length=1, description="As for a prediction.")
    threshold: Threshold | None = Field(None, description="As for a prediction.")
    interval: float | None = Field(None, gt=0, lt=1, description="As for a prediction.")


class Explanations(Response):
    """`base_value` and a row's contributions add up to its answer, on `scale`."""

    model_id: str
    predictions: list[Answer]
    probabilities: list[Amounts] | None = Field(description="Null for regression.")
    threshold: float | None = Field(None, description="Of two classes: what decided between them.")
    intervals: list[list[float] | dict[str, list[float]]] | None = None
    scale: Scale = Field(description=_SCALES)
    base_value: Amounts = Field(description="The answer when nothing is known of a row.")
    contributions: list[dict[str, Amounts]] = Field(description="For each row, by feature.")
    paths: list[DecisionPath] | None = Field(description="Null but for a single tree.")
    warnings: list[Notice]


class EffectOptions(Request):
    feature: str = Field(examples=["petal_length"])


class Effect(Response):
    """Partial dependence: the mean prediction, had every row held each of `values`."""

    feature: str
    type: ColumnType
    values: list[Label] = Field(description="In the feature's own units or categories.")
    predictions: list[Amounts] = Field(
        description="One for each value. Of two classes, the positive one's probability."
    )
    positive_class: Label | None
    n_rows: int = Field(description="How many rows were averaged.")

    def lines(self) -> dict[str, list[float]]:
        """`predictions` by class or target, as a table or a chart has them."""
        lines: dict[str, list[float]] = {}

        def add(names: tuple[str, ...], amounts: Any) -> None:
            if isinstance(amounts, dict):
                for name, each in amounts.items():
                    add((*names, name), each)
            else:
                lines.setdefault(" = ".join(names), []).append(amounts)

        for amounts in self.predictions:
            add((), amounts)
        return lines

    @property
    def measure(self) -> str:
        if self.positive_class is None:
            return "Mean prediction"
        return f"Mean probability of {self.positive_class}"


class TreeOptions(Request):
    format: TreeFormat = "json"
    member: int = Field(0, ge=0, le=_LARGEST, description="Which of the model's trees, from 0.")
    node: int = Field(0, ge=0, le=_LARGEST, description="The node to start at; 0 is the root.")
    max_depth: int | None = Field(
        None, ge=0, le=_LARGEST, description="Levels below `node`. Default: as many as read well."
    )


class TreeNode(Response):
    id: int
    parent: int | None
    depth: int
    condition: Condition | None = Field(description="Of the branch from its parent.")
    children: list[int] = Field(description="Those that are shown.")
    n_hidden: int = Field(description="Where the view stops at this node, the nodes below it.")
    weight: float = Field(description="The training weight that reached it.")
    impurity: float = Field(description="In a boosted tree, the gain of its split.")
    prediction: Answer
    probabilities: Amounts | None


class TreeView(Response):
    model_id: str
    targets: list[str]
    member: int
    n_members: int
    adds_to: str | None = Field(
        None, description="For a boosted tree, the score that each node's `prediction` is added to."
    )
    n_nodes: int = Field(description="Of the whole tree.")
    depth: int = Field(description="Of the whole tree.")
    path: list[Condition] = Field(description="From the root to the first node.")
    nodes: list[TreeNode] = Field(description="Level by level.")


class SplitBranch(Response):
    condition: Condition
    weight: float
    impurity: float


class FeatureSplit(Response):
    feature: str
    score: float | None = Field(
        description="Weighted impurity after the split; null if none is allowed."
    )
    chosen: bool = Field(description="Whether the tree splits on this feature here.")
    branches: list[SplitBranch]


class NodeSplits(Response):
    model_id: str
    node: int
    path: list[Condition] = Field(description="From the root to the node.")
    criterion: str
    n_rows: int = Field(description="The rows that the tree was grown on and that reach the node.")
    weight: float
    impurity: float = Field(description="Before any split.")
    splits: list[FeatureSplit] = Field(description="Best first.")

"""Contributions, drawings and ONNX downloads over HTTP, for small and large models.

The peer is the `shap` package, in this process, on a scikit-learn model with the same settings.
It has one thread, and Treefold uses every core.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import shap
from sklearn import ensemble, tree

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES, Case
from tests.support.service import Service

MODELS = [
    ("banknote", "cart", tree.DecisionTreeClassifier),
    ("banknote", "random_forest", ensemble.RandomForestClassifier),
    ("adult", "random_forest", ensemble.RandomForestClassifier),
    ("letter", "random_forest", ensemble.RandomForestClassifier),
    ("California housing", "random_forest", ensemble.RandomForestRegressor),
]


def measure(service: Service, name: str, case: Case, algorithm: str, peer: Any) -> Iterator[Line]:
    job = service.train(
        service.upload(case.frame), target=case.target, algorithm=algorithm, holdout=None
    )
    url, work = f"/v1/models/{job['model_id']}", f"{name}, {algorithm}"
    matrix = case.ordinal()
    explainer = shap.TreeExplainer(peer.fit(matrix, case.answers))
    n_nodes = sum(each.tree_.node_count for each in getattr(peer, "estimators_", [peer]))
    notes = f"HTTP against a call; {job['result']['size']['n_nodes']:,} nodes against {n_nodes:,}"

    def call(method: str, path: str, **options: Any) -> None:
        service.http.request(method, url + path, **options).raise_for_status()

    for n_rows in (1, 32):
        head = case.features[:n_rows]
        rows = head.astype(object).where(head.notna(), None).to_dict("records")
        ours, theirs = median_seconds(
            {
                "ours": partial(call, "POST", "/explain", json={"rows": rows}),
                "theirs": partial(explainer.shap_values, matrix[:n_rows], check_additivity=False),
            },
            budget=5,
        ).values()
        yield Line(f"{work}: explain {n_rows}", ours, "shap", theirs, notes=notes)
    others = {"SVG": "/tree?format=svg", "ONNX": "/download?format=onnx"}
    works = {label: partial(call, "GET", path) for label, path in others.items()}
    for label, seconds in median_seconds(works, budget=5).items():
        yield Line(f"{work}: {label}", seconds)


def run(data: Path) -> Iterator[Line]:
    with running_service() as service:
        for name, algorithm, make_peer in MODELS:
            yield from measure(
                service, name, CASES[name](data), algorithm, make_peer(random_state=0)
            )

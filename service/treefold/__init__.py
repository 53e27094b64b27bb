"""Decision trees and forests: a service, its client, and scikit-learn estimators.

Names are exported lazily, so that the client and the command line load no numerical library.
Type checkers find them in `__init__.pyi`.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0.dev0"

_ESTIMATORS = (
    "TreeClassifier",
    "TreeRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "BoostingClassifier",
    "BoostingRegressor",
)
_HOMES = {
    "Client": "treefold.client",
    **dict.fromkeys(_ESTIMATORS, "treefold.learning.sklearn.estimators"),
    "load_model": "treefold.learning.model.file",
}
__all__ = sorted(_HOMES)  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treefold' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

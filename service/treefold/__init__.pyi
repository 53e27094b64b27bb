from treefold.client import Client as Client
from treefold.learning.estimators import ForestClassifier as ForestClassifier
from treefold.learning.estimators import ForestRegressor as ForestRegressor
from treefold.learning.estimators import TreeClassifier as TreeClassifier
from treefold.learning.estimators import TreeRegressor as TreeRegressor
from treefold.learning.model import load_model as load_model

__version__: str

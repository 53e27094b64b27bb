from treefold.client import Client as Client
from treefold.learning.model.file import load_model as load_model
from treefold.learning.sklearn.estimators import BoostingClassifier as BoostingClassifier
from treefold.learning.sklearn.estimators import BoostingRegressor as BoostingRegressor
from treefold.learning.sklearn.estimators import ForestClassifier as ForestClassifier
from treefold.learning.sklearn.estimators import ForestRegressor as ForestRegressor
from treefold.learning.sklearn.estimators import TreeClassifier as TreeClassifier
from treefold.learning.sklearn.estimators import TreeRegressor as TreeRegressor

__version__: str

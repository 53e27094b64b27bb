import pytest

from tests.serving.orders import FEATURES, orders, records, train


@pytest.fixture(scope="session")
def churn(service):
    """The id of the model `orders-churn`, which no test changes."""
    return train(service, "orders-churn")["model_id"]


@pytest.fixture
def row():
    return records(orders(30, seed=1)[FEATURES].dropna())[0]

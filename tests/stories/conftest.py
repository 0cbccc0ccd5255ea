import pytest


@pytest.fixture(autouse=True)
def _both_ways(each_way):
    """Every story is told through the command and through the Lambda handlers."""

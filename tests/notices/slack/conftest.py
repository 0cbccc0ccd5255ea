import pytest

from chalicelib.demo.slack import FakeSlack
from tests.support.slack import GROUP, IN_GROUP, OPS, OWNERS, PAYMENTS, SlackOrg


@pytest.fixture
def slack():
    with FakeSlack({OWNERS, PAYMENTS, OPS}, {GROUP: [IN_GROUP]}).serving() as fake:
        yield fake


@pytest.fixture
def org(gateway, slack):
    return SlackOrg(gateway, slack)

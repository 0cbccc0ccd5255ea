"""`approvals: 2` is met only by identities that cannot be one person's."""

from itertools import permutations

import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.cli import connect
from chalicelib.model.people import different_people, why_counted_once
from tests.support.slack import BEN

ROLE = "arn:aws:sts::111111111111:assumed-role"
SSO = f"{ROLE}/AWSReservedSSO_Admin_0123456789abcdef"
FEDERATED = "arn:aws:sts::111111111111:federated-user"
USER = "arn:aws:iam::111111111111:user"

pytestmark = pytest.mark.usefixtures("each_way")


@pytest.mark.parametrize(
    ("actors", "people"),
    [
        ([], 0),
        (["slack:U0ANA", "slack:U0BEN"], 2),
        (["slack:U0ANA", f"{ROLE}/ops/ana"], 1),
        (["slack:U0ANA", f"{ROLE}/ops/ana", f"{ROLE}/lead/ben"], 2),
        ([f"{ROLE}/ops/ana", f"{ROLE}/ops/ben"], 1),
        ([f"{ROLE}/ops/ana", f"{ROLE}/ops/ben", f"{ROLE}/lead/ben"], 1),
        ([f"{ROLE}/ops/ana", f"{ROLE.replace('1', '2')}/ops/ben"], 2),
        ([f"{SSO}/ana", f"{SSO}/ben"], 2),
        ([f"{SSO}/1000000001", f"{SSO}/1000000002"], 2),
        ([f"{SSO}/ana", f"{ROLE}/AWSReservedSSO_Read_fedcba9876543210/ana"], 1),
        ([f"{SSO}/ana", f"{ROLE}/ops/ana"], 1),
        ([f"{ROLE}/ops/AWSReservedSSO_a", f"{ROLE}/ops/AWSReservedSSO_b"], 1),
        ([f"{ROLE}/MyAWSReservedSSO_a/ana", f"{ROLE}/MyAWSReservedSSO_a/ben"], 1),
        ([f"{FEDERATED}/ana", f"{FEDERATED}/ben"], 1),
        ([f"{FEDERATED}/ben", f"{USER}/ana"], 1),
        ([f"{FEDERATED}/cy", f"{USER}/ana", f"{USER}/ben"], 2),
        ([f"{FEDERATED}/ben", f"{SSO}/ana"], 2),
        ([f"{ROLE}/ops/botocore-session-1799000000", f"{SSO}/ana"], 1),
        ([f"{ROLE}/ops/ana@example.com", f"{ROLE}/admin/Ana@example.com"], 1),
        ([f"{ROLE}/ops/ana", "arn:aws:iam::111111111111:user/staff/ben"], 2),
        ([f"{ROLE}/ops/botocore-session-179900000{n}" for n in range(3)], 1),
        ([f"{ROLE}/ops/179900000000000000{n}" for n in range(3)], 1),
        ([f"{ROLE}/ops/botocore-session-1799000000", f"{ROLE}/ops/ana"], 1),
    ],
)
def test_identities_that_may_be_one_persons_count_once(actors, people):
    assert {different_people(order) for order in permutations(actors)} == {people}
    assert bool(why_counted_once(actors)) == (people < len(actors))


def test_a_second_session_name_is_told_why_it_is_no_second_person(org, cli, monkeypatch):
    def approve_as(caller):
        monkeypatch.setattr(Cloud, "caller_arn", caller)
        printed = cli("approve", "Api", "--yes").stdout
        monkeypatch.setattr(Cloud, "caller_arn", real)
        return printed

    real, why = Cloud.caller_arn, "sessions of role ops are one person"
    monkeypatch.setattr(connect, "open_janitor", lambda *_: org.janitor())
    org.policy({"approvals": 2})
    org.orphan("Api")
    org.sweep()
    assert why not in approve_as(f"{ROLE}/ops/ana")
    assert why in approve_as(f"{ROLE}/ops/ben")
    org.sweep(2)
    assert org.deleted == []
    assert why in cli("cases").stdout
    approve_as(f"{SSO}/cy")
    assert why not in cli("cases").stdout
    org.sweep()
    assert org.deleted == ["Api"]


def test_a_click_and_a_command_are_not_two_people(org):
    org.ask(approvals=2, quarantine="0s")
    org.orphan("Api")
    org.sweep()
    org.click("approve")
    org.approve("Api")
    org.sweep(2)
    assert org.deleted == []
    assert "may be one person" in org.case("Api").waiting_for
    assert "may be one person" in org.card.words
    org.click("approve", BEN)
    org.sweep()
    assert org.deleted == ["Api"]

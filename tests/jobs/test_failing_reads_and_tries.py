"""A read that fell short is made again, and what keeps failing is tried ever more rarely."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from chalicelib.cases.journal_store import SUSPENSION
from chalicelib.deployments.store import unread_publishes
from chalicelib.errors import AwsError
from chalicelib.jobs.follow import advance_until_settled
from chalicelib.table.memory import MemoryTable
from tests.steps.suspend.scene import Scene
from tests.stories.test_fresh_reads import LIST, held_until_unused, use_old
from tests.support.org import DEV, Org
from tests.support.service import Service

pytestmark = pytest.mark.usefixtures("each_way")


@pytest.fixture
def org():
    org = Org(table=MemoryTable())
    org.create("Old", outputs={"Name": "value"})
    org.orphan("Old")
    org.sweep()
    org.gateway.calls.clear()
    return org


@contextmanager
def refusing(table, is_refused, code="ThrottlingException"):
    commit = table.commit

    def refuse(writes):
        if is_refused([write.key.partition for write in writes]):
            raise AwsError("dynamodb:TransactWriteItems", code, "no")
        return commit(writes)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "commit", refuse)
        yield


def an_index(partitions):
    return any(partition.startswith(("REF", "INDEX")) for partition in partitions)


def test_a_publish_is_remembered_until_its_account_is_read_without_a_failure(org, monkeypatch):
    org.policy({"approvals": 1})
    org.sweep()
    service = Service(org, monkeypatch)
    use_old(org)
    org.publish("dev/Reader", "blog")
    org.deploy("dev/Other", "wiki")
    with org.gateway.failing("cloudformation:GetTemplate", when=lambda call: call.account == DEV):
        service.sweep()
    assert len(unread_publishes(org.table, DEV)) == 1
    org.approve("Old")
    service.tick(3)
    assert unread_publishes(org.table, DEV) == []
    held_until_unused(org)


def test_a_new_account_whose_index_was_not_stored_holds_the_deletion(org, monkeypatch):
    service = Service(org, monkeypatch)
    org.add_account("333333333333", "new")
    use_old(org, "new/Reader")
    org.publish("new/Reader", "blog")
    with refusing(org.table, an_index):
        service.tick()
    assert "could not be stored" in org.findings("Old")["unreadable"]
    service.tick(14)
    held_until_unused(org, "new/Reader")


@pytest.mark.parametrize("how", ["command", "service"])
def test_an_index_that_cannot_be_stored_costs_one_early_sweep(org, monkeypatch, how):
    service = Service(org, monkeypatch)
    org.wait(hours=1)
    use_old(org)
    with refusing(org.table, an_index):
        if how == "command":
            advance_until_settled(
                org.janitor(), timedelta(minutes=10), lambda s: org.wait(seconds=s)
            )
        else:
            service.tick(24)
    assert len(org.gateway.made(LIST)) == 1
    service.tick(3)
    held_until_unused(org)


@pytest.mark.parametrize("code", ["AccessDeniedException", "ValidationException"])
def test_a_journal_that_cannot_be_written_is_no_refusal_by_a_switch(code):
    scene = Scene()
    with refusing(scene.table, lambda partitions: partitions == [SUSPENSION], code):
        scene.tick()
    assert (scene.case("Old").suspended_at, scene.compute.state) == (None, scene.at_first)
    scene.wait(hours=1)
    scene.suspended()


def early_sweeps_in_half_a_day(org, service):
    org.gateway.calls.clear()
    for _ in range(48):
        org.wait(minutes=10)
        service.tick()
    return len(org.gateway.made(LIST))


@pytest.mark.parametrize("code", ["AccessDenied", "InternalFailure"])
def test_a_deletion_that_keeps_failing_backs_off(org, monkeypatch, code):
    service = Service(org, monkeypatch)
    with org.gateway.failing("cloudformation:DeleteStack", code):
        assert early_sweeps_in_half_a_day(org, service) <= 3
    org.wait(days=1)
    org.sweep()
    assert org.cases() == {"Old": "deleted"}


def test_a_suspension_that_keeps_failing_backs_off(monkeypatch):
    scene = Scene()
    with scene.gateway.failing("ecs:UpdateService", "ServiceNotActiveException"):
        assert early_sweeps_in_half_a_day(scene, Service(scene, monkeypatch)) == 3
    scene.pass_days(1)
    assert (scene.compute.is_off, scene.case("Old").setbacks) == (True, 0)

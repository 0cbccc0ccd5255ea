"""Findings that need only descriptions and manifests: each holds a deletion, and can be cleared."""

from datetime import timedelta

import pytest

from chalicelib.errors import BadInputError
from tests.support.org import DEV, PROD

LAPTOP = f"arn:aws:sts::{PROD}:assumed-role/developer/laptop"


def mass_drop(org):
    org.deploy("Api Worker@eu-west-1")
    org.deploy("Api")
    return org["Worker@eu-west-1"]


def contested(org):
    org.orphan("Worker")
    return org.orphan("Worker")


def changed_since_drop(org):
    org.update(org.orphan("Worker"))
    return org["Worker"]


def rolled_back(org):
    org.deploy("Api Worker")
    org.begin("Api")
    org.update("Api", "UPDATE_ROLLBACK_COMPLETE")
    org.publish("Api")
    return org["Worker"]


def was_protected(org):
    return org.orphan("Worker", protected="Worker")


def unlisted_publisher(org):
    return org.orphan("Worker", by=LAPTOP)


ACCEPTABLE = [mass_drop, contested, changed_since_drop, rolled_back, was_protected]


def code_of(situation):
    return situation.__name__.replace("_", "-")


@pytest.mark.parametrize("situation", [*ACCEPTABLE, unlisted_publisher])
def test_a_review_finding_holds_a_deletion_for_a_person(org, situation):
    worker = situation(org)
    org.sweep(2)
    assert (org.codes(worker), org.deleted) == ({code_of(situation)}, [])
    assert org.case(worker).waiting_for == f"1 approval ({code_of(situation)})"
    org.approve(worker)
    org.tick()
    assert org.deleted == ["Worker"]


@pytest.mark.parametrize("situation", ACCEPTABLE)
def test_a_rule_can_accept_a_review_finding_in_advance(org, situation):
    org.policy({"accept": [code_of(situation)]})
    situation(org)
    org.sweep(2)
    assert org.deleted == ["Worker"]


def test_a_rollback_from_before_the_deploy_is_no_finding(org):
    org.deploy("Api Worker")
    org.update("Api", "UPDATE_ROLLBACK_COMPLETE")
    org.publish("Api")
    org.sweep(2)
    assert org.deleted == ["Worker"]


def test_a_ttl_set_by_an_unlisted_publisher_needs_a_person_too(org):
    org.deploy("Worker", by=LAPTOP, ttl=timedelta(days=1))
    org.wait(days=2)
    org.sweep(2)
    assert (org.codes("Worker"), org.deleted) == ({"unlisted-publisher"}, [])


def test_termination_protection_blocks_though_listings_omit_it(org):
    worker = org.orphan("Worker")
    worker.protected = True
    org.sweep()
    org.approve("Worker")
    org.sweep(2)
    assert (org.codes("Worker"), org.world.writes) == ({"protected"}, [])
    with pytest.raises(BadInputError, match="cannot be waived"):
        org.waive("Worker", "protected")
    worker.protected = False
    org.sweep()
    assert org.deleted == ["Worker"]


@pytest.mark.parametrize("busy", ["Worker", "Api", "dev/Api@eu-west-1"])
def test_an_operation_on_the_orphan_or_a_sibling_blocks_until_it_ends(org, busy):
    org.deploy("Api dev/Api@eu-west-1 Worker")
    org.deploy("Api dev/Api@eu-west-1")
    org[busy].status = "UPDATE_IN_PROGRESS"
    org.sweep(2)
    assert (org.codes("Worker"), org.deleted) == ({"busy"}, [])
    org[busy].status = "UPDATE_COMPLETE"
    org.wait(minutes=10)
    org.tick()
    assert org.deleted == ["Worker"]


def test_an_empty_shell_in_review_is_not_busy(org):
    org.create("Worker", status="REVIEW_IN_PROGRESS")
    org.orphan("Worker")
    org.sweep(2)
    assert org.deleted == ["Worker"]


def test_a_waived_block_still_needs_an_approval(org):
    org.deploy("Api Old")
    org.publish("Api New", replace=True)
    org.sweep(2)
    org.approve("Old")
    org.waive("Old", "replacement-pending")
    org.sweep(2)
    assert (org.case("Old").waiting_for, org.deleted) == ("1 approval (replacement-pending)", [])
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Old"]


def test_a_replacement_that_is_dropped_in_its_turn_no_longer_blocks(org):
    org.deploy("Api Db Old")
    org.publish("Api Db New", replace=True)
    org.publish("Api Db")
    org.sweep(2)
    assert org.deleted == ["Old"]


def test_namesakes_in_two_accounts_are_judged_apart(org):
    org.orphan("Worker dev/Worker")
    org["dev/Worker"].protected = True
    org.sweep(2)
    assert [(stack.account, stack.name) for _, stack in org.world.writes] == [(PROD, "Worker")]
    assert org.case("dev/Worker").key.account == DEV

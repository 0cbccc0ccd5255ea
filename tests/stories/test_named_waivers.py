"""What stays unreadable or busy can be waived by name, and nothing else goes with it."""

import pytest

from chalicelib.errors import BadInputError
from chalicelib.jobs import decisions
from tests.support.org import OPERATOR, PROD

ALARMS = """Description: ? Alarms
Resources:
  Alarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: ? Too slow
      AlarmActions:
      - %s
"""


def waive(org, code, name):
    return decisions.waive(org.janitor(), org["Old"].id, code, "known", OPERATOR, name)


def hiding(org, *stacks):
    def is_hidden(call):
        return call.stack().name in stacks

    return org.gateway.failing("cloudformation:GetTemplate", "AccessDenied", when=is_hidden)


def stays(org):
    org.approve("Old")
    org.sweep(2)
    return org.deleted == []


@pytest.mark.parametrize("uses_it", [False, True])
def test_a_template_that_lost_its_emoji_is_read(org, uses_it):
    topic = f"arn:aws:sns:us-east-1:{PROD}:old"
    org.create("Old", physical_ids={"Topic": topic})
    org.orphan("Old")
    org.create("Alarms", None)
    org.update("Alarms", template=ALARMS % (topic if uses_it else "other"))
    org.sweep(2)
    assert (org.codes("Old"), org.deleted) == (({"in-use"}, []) if uses_it else (set(), ["Old"]))


def test_each_unreadable_template_needs_its_own_waiver_and_then_an_approval(org):
    org.orphan("Old")
    org.create("One", None)
    org.create("Two", None)
    with hiding(org, "One", "Two"):
        org.sweep()
        for vague in (None, "us-east-1", "ne"):
            with pytest.raises(BadInputError, match=f"choose from {PROD}/us-east-1/One"):
                waive(org, "unreadable", vague)
        waive(org, "unreadable", "One")
        assert stays(org)
    with hiding(org, "One", "Three"):
        org.create("Three", None)
        assert stays(org)
        waive(org, "unreadable", "Three")
        org.sweep(2)
        assert org.deleted == []
        assert not stays(org)


def test_a_waiver_does_not_pass_to_a_new_stack_of_that_name(org):
    org.orphan("Old")
    org.create("One", None)
    with hiding(org, "One"):
        org.sweep()
        waive(org, "unreadable", "One")
        org.destroy("One")
        org.create("One", None)
        assert stays(org)
        waive(org, "unreadable", "One")
        assert not stays(org)


def test_the_orphans_own_template_cannot_be_waived(org):
    org.orphan("Old")
    org.create("One", None)
    with hiding(org, "Old", "One"):
        org.sweep()
        waive(org, "unreadable", "One")
        with pytest.raises(BadInputError, match="choose from"):
            waive(org, "unreadable", "Old")
        assert stays(org)
    org.sweep()
    assert org.deleted == ["Old"]


def test_another_region_can_be_waived_but_not_its_own(org):
    def dark(region):
        return org.gateway.failing("cloudformation:*", when=lambda call: call.region == region)

    org.orphan("Old")
    with dark("eu-west-1"):
        org.sweep()
        waive(org, "unreadable", "eu-west-1")
        with dark("us-east-1"):
            assert stays(org)
            with pytest.raises(BadInputError, match="cannot be waived"):
                waive(org, "unreadable", "us-east-1")
        org.sweep()
        assert org.deleted == ["Old"]


def test_a_stuck_sibling_is_waived_for_that_operation_alone(org):
    org.orphan("Old")
    org.update("shop-beside-Old", "UPDATE_IN_PROGRESS")
    org.sweep()
    waive(org, "busy", "shop-beside-Old")
    org.update("shop-beside-Old", "UPDATE_IN_PROGRESS")
    assert stays(org)
    waive(org, "busy", "shop-beside-Old")
    assert not stays(org)


def test_the_orphans_own_operation_cannot_be_waived(org):
    org.orphan("Old")
    org.update("Old", "UPDATE_IN_PROGRESS")
    org.sweep()
    with pytest.raises(BadInputError, match="cannot be waived"):
        waive(org, "busy", "Old")


@pytest.mark.parametrize("dark", ["us-east-1/User", "eu-west-1"])
def test_a_waiver_does_not_cover_a_stack_that_used_the_orphan_when_it_was_last_read(org, dark):
    topic, region = f"arn:aws:sns:us-east-1:{PROD}:old", dark.partition("/")[0]
    org.create("Old", physical_ids={"Topic": topic})
    org.orphan("Old")
    user = f"User@{region}"
    org.create(user, None)
    org.update(user, template=ALARMS % topic)
    org.sweep()
    org.update(user)
    unlisted = org.gateway.failing("cloudformation:*", when=lambda call: call.region == region)
    with hiding(org, "User") if "/" in dark else unlisted:
        org.sweep()
        waive(org, "unreadable", dark)
        assert stays(org)
    org.destroy(user)
    org.sweep(2)
    assert org.deleted == ["Old"]

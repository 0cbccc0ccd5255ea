"""Stacks that lose something or are protected, each beside the nearest one that is free to go."""

import json

import pytest

from tests.support.resources import FIXTURES, resource, template

RECKLESS = {"accept": ["data-loss"]}


def fault(name):
    [file] = (FIXTURES / "faults").glob(f"*/{name}/**/Old.template.json")
    return json.loads(file.read_text())


def setting(logical_id, **properties):
    return lambda resources: resources[logical_id]["Properties"].update(properties)


def retaining(logical_id):
    return lambda resources: resources[logical_id].update(DeletionPolicy="Retain")


def adding(**more):
    return lambda resources: resources.update(more)


def gateway_at(address):
    allocation = {"Fn::GetAtt": [address, "AllocationId"]}
    return adding(Nat=resource("EC2::NatGateway", AllocationId=allocation))


def changed(name, change):
    written = fault(name)
    change(written["Resources"])
    return written


def swept(org, written):
    org.create("Old", template=written)
    org.orphan("Old")
    org.sweep(3)


ROOT_DISK = {"BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 30}}]}
NO_BOOKMARK = {"--job-bookmark-option": "job-bookmark-disable"}
# By input: what would be lost, and the change after which nothing would.
LOSSES = {
    "r55-fixed-address": ("PartnerFacing", retaining("PartnerFacing")),
    "lost-elastic-ip": ("Address", gateway_at("Address")),
    "lost-app-client": ("Client", retaining("Client")),
    "lost-appsync-key": ("Key", lambda resources: resources.pop("Key")),
    "lost-scaling-group-disk": ("Group", setting("Template", LaunchTemplateData=ROOT_DISK)),
    "lost-glue-bookmark": ("Job", setting("Job", DefaultArguments=NO_BOOKMARK)),
}
PROTECTED = {
    "protected-emr": setting("Cluster", Instances={"TerminationProtected": False}),
    "protected-by-default": setting("Store", TerminationProtectionEnabled=False),
    "protected-appconfig": setting("Env", DeletionProtectionCheck="BYPASS"),
}
INCREMENTAL = {"TriggerProperties": {"DataPullMode": "Incremental"}}
# By input: a change after which something would be lost.
FALSE_ALARMS = {
    "false-empty-bucket": setting("Bucket", BucketName="parcels"),
    "false-firehose": adding(Source=resource("Kinesis::Stream")),
    "false-sagemaker-endpoint": adding(Notes=resource("SageMaker::NotebookInstance")),
    "false-settings-only": setting("AppFlowFlow", TriggerConfig=INCREMENTAL),
    "false-cdklabs-handlers": lambda resources: resources["Copy"].update(Type="Custom::Copy"),
}


@pytest.mark.parametrize("name", LOSSES)
def test_what_a_second_deploy_would_not_bring_back_waits_for_a_person(org, name):
    swept(org, fault(name))
    assert (org.deleted, org.codes("Old")) == ([], {"data-loss"})
    assert [r.path for r in org.case("Old").forecast if r.loses_data] == [LOSSES[name][0]]
    org.approve("Old")
    org.sweep(3)
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("name", LOSSES)
def test_its_twin_that_loses_nothing_goes(org, name):
    swept(org, changed(name, LOSSES[name][1]))
    assert (org.deleted, org.codes("Old")) == (["Old"], set())


@pytest.mark.parametrize("name", PROTECTED)
def test_protection_holds_a_stack_whatever_its_rule_accepts(org, name):
    org.policy(RECKLESS)
    swept(org, fault(name))
    assert org.deleted == []
    assert "protected" in org.codes("Old")


@pytest.mark.parametrize("name", PROTECTED)
def test_its_twin_without_protection_goes(org, name):
    org.policy(RECKLESS)
    swept(org, changed(name, PROTECTED[name]))
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("name", FALSE_ALARMS)
def test_what_holds_nothing_needs_nobody(org, name):
    swept(org, fault(name))
    assert (org.deleted, org.codes("Old")) == (["Old"], set())
    assert not org.case("Old").loses_data


@pytest.mark.parametrize("name", FALSE_ALARMS)
def test_its_twin_that_holds_something_stays(org, name):
    swept(org, changed(name, FALSE_ALARMS[name]))
    assert (org.deleted, org.codes("Old")) == ([], {"data-loss"})


EMPTIED = {
    "bucket": template(
        It=resource("S3::Bucket"),
        Handler=resource("Custom::S3AutoDeleteObjects", BucketName={"Ref": "It"}),
    ),
    "repository": template(It=resource("ECR::Repository", EmptyOnDelete=True)),
}


@pytest.mark.parametrize("store", EMPTIED)
def test_a_store_that_is_written_to_after_the_last_sweep_is_caught_at_the_recheck(org, store):
    org.policy({"quarantine": "1h"})
    org.create("Old", template=EMPTIED[store])
    org.orphan("Old")
    org.sweep()
    assert (org.codes("Old"), org.case("Old").loses_data) == (set(), False)
    org.wait(hours=1)
    org.services.filled.add(org["Old"].physical_id("It"))
    org.tick()
    assert (org.deleted, org.codes("Old")) == ([], {"data-loss"})
    org.services.filled.clear()
    org.sweep(3)
    assert org.deleted == ["Old"]

"""False alarms are faults too: the exact findings for stacks that the real CDK synthesized."""

import re

import pytest

from tests.support.inspection import Site
from tests.support.resources import FIXTURES, ordinary

SDK_CALL_LOGS = "AWS679f53fac002430cb0da5b7982bd2287LogGroup"
EXPECTED = {
    "Aurora": {
        "shared-resource": {"Key Db"},
        "data-loss": {"Key", "DbSecret"},
        "leftovers": {"Db"},
    },
    "Canary": {"leftovers": {"CanaryArtifactsBucket"}},
    "Database": {"data-loss": {"DbSecret"}, "leftovers": {"Db"}},
    "FarParameterReader": {"leftovers": {SDK_CALL_LOGS}},
    "FarParameterWriter": {"data-loss": {"Call"}, "leftovers": {SDK_CALL_LOGS}},
    "FargateService": {"leftovers": {"WebTaskDefwebLogGroup"}},
    "GraphQl": {"data-loss": {"UsersWeb"}, "leftovers": {"Users"}},
    "HttpApiWithTable": {"data-loss": {"Orders"}, "leftovers": {"HandlerLogGroup"}},
    "Network": {},
    "OlderCertificate": {"leftovers": {"CertificateCertificateRequestorFunctionLogGroup"}},
    "Pipeline": {"leftovers": {"PipelineArtifactsBucket"}},
    "QueueWorker": {"leftovers": {"HandlerLogGroup"}},
    "RestApi": {"leftovers": {"HandlerLogGroup"}},
    "RestApiWithAccountRole": {"leftovers": {"HandlerLogGroup"}},
    "SharedBucketTrigger": {
        "shared-resource": {"InboxNotifications"},
        "leftovers": {"HandlerLogGroup"},
    },
    "SharedBucketUpload": {
        "shared-resource": {"UploadCustomResource"},
        "leftovers": {"CustomCDKBucketDeployment"},
    },
    "SharedLogRetention": {"shared-resource": {"Retention"}},
    "SharedParameterCleanup": {
        "shared-resource": {"Call"},
        "data-loss": {"Call"},
        "leftovers": {SDK_CALL_LOGS},
    },
    "SignIn": {"data-loss": {"Client"}},
    "StaticSite": {"leftovers": {"CustomCDKBucketDeployment"}},
    "Uploads": {"leftovers": {"Inbox", "HandlerLogGroup"}},
    "Webhook": {},
    "Workflow": {"leftovers": {"HandlerLogGroup"}},
}


def without_hashes(subject):
    return re.sub(r"[0-9A-F]{8}\w*", "", subject)


def test_every_synthesized_app_has_an_expectation():
    names = {path.name.split(".")[0] for path in FIXTURES.glob("ordinary/*.template.json")}
    assert names == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_an_ordinary_app_gets_exactly_its_findings_beside_all_the_others(world, gateway, name):
    site = Site(world, gateway)
    stacks = {other: site.add(other, ordinary(other)) for other in EXPECTED}
    found = site.findings(stacks[name])
    assert {code: set(map(without_hashes, s)) for code, s in found.items()} == EXPECTED[name]


def test_a_site_whose_files_were_uploaded_loses_them(world, gateway):
    site = Site(world, gateway)
    stack = site.add("StaticSite", ordinary("StaticSite"))
    site.services.filled.update(stack.physical_ids.values())
    assert set(map(without_hashes, site.findings(stack)["data-loss"])) == {"Files"}

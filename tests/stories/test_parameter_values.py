"""A name that was worked out from a parameter's value is in nothing that a case holds."""

from dataclasses import replace

import pytest

from chalicelib.cases.store import save_case
from tests.support.resources import resource, template

EXPORT = "db-hunter2"


@pytest.fixture
def importer(org):
    org.create("Old-Child", parent=org.create("Old"), logical_id="Data", exports={EXPORT: "arn"})
    org.orphan("Old")
    return org.create("Live", app=None, imports=(EXPORT,))


def is_secret(org):
    return "hunter2" not in repr((org.case("Old"), org.audit()))


@pytest.mark.usefixtures("importer")
def test_an_export_is_named_by_its_output(org):
    org.sweep()
    assert "imports the export of output Data/Export0" in org.findings("Old")["in-use"]
    org.waive("Old", "in-use")
    org.approve("Old")
    org.sweep()
    assert "Cannot delete export" in org.case("Old").waiting_for + str(org.audit("Old"))
    assert is_secret(org)


@pytest.mark.usefixtures("importer")
def test_an_error_about_an_export_leaves_its_name_out(org):
    with org.gateway.failing("cloudformation:ListImports", "ValidationError", f"Bad '{EXPORT}'"):
        org.sweep()
    assert (org.codes("Old"), is_secret(org)) == ({"unreadable"}, True)


def test_a_stored_waiver_and_approval_that_name_the_export_cover_that_import_alone(org, importer):
    org.policy({"quarantine": "7d"})
    org.sweep()
    case = org.case("Old")
    (block,) = case.blocks
    as_stored = replace(block, subjects=(f"{importer.id} export {EXPORT}",))
    save_case(org.table, case, replace(case, findings=(as_stored,)))
    org.waive("Old", "in-use")
    org.approve("Old")
    org.sweep()
    assert (org.case("Old").blocks, len(org.case("Old").approvals)) == ((), 1)
    assert is_secret(org)
    org.create("Another", app=None, imports=(EXPORT,))
    org.sweep()
    assert len(org.case("Old").blocks) == 1


@pytest.mark.parametrize(
    ("bucket", "shown"),
    [
        ({"Fn::Select": [1, {"Fn::Split": [":", {"Ref": "Login"}]}]}, "its BucketName"),
        ({"Fn::ImportValue": "bucket"}, "its BucketName"),
        ("spelled-out", "spelled-out"),
    ],
)
def test_a_handlers_target_is_named_only_if_the_template_spells_it_out(org, bucket, shown):
    org.create("Other", app=None, exports={"bucket": "files-hunter2"})
    handler = resource("Custom::S3AutoDeleteObjects", BucketName=bucket)
    written = template(Handler=handler) | {"Parameters": {"Login": {"Type": "String"}}}
    org.create("Old", template=written, parameters={"Login": "ann:hunter2"})
    org.orphan("Old")
    org.sweep()
    assert (shown in org.findings("Old")["shared-resource"], is_secret(org)) == (True, True)

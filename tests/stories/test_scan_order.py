"""Lambda scans and judges account by account, so one may be judged before another is read."""

from tests.support.org import DEV


def test_an_orphan_judged_before_the_first_scan_of_another_account_waits_for_it(org, service):
    org.orphan("Old")
    service.sweep()
    assert DEV in org.findings("Old")["unreadable"]
    service.tick()
    assert org.deleted == ["Old"]


def test_a_gap_that_the_same_sweep_goes_on_to_close_holds_an_orphan_for_an_hour(org, service):
    org.deploy("Api dev/Api Old")
    org.deploy("Api dev/Api")
    with org.gateway.failing("cloudformation:DescribeStacks", when=lambda c: c.account == DEV):
        service.sweep()
        service.tick()
    service.sweep()
    assert (org.codes("Old"), org.deleted) == ({"unreadable"}, [])
    service.tick(13)
    assert org.deleted == ["Old"]

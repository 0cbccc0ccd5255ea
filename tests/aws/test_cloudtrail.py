"""CloudTrail lookups, through real botocore and HTTP."""

import os
from datetime import timedelta
from types import SimpleNamespace

import pytest

from chalicelib.aws import pacing
from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.janitor import Janitor
from chalicelib.judge.trail.lookup import look_up
from chalicelib.model.stack import Place
from chalicelib.table.memory import MemoryTable
from orgsim.server import Simulator
from orgsim.world import HUB_ACCOUNT, Account, Stack, World

PLACE = Place(HUB_ACCOUNT, "us-east-1")


def test_pages_are_read_two_a_second_and_only_the_clis_calls_count(monkeypatch):
    world, slept = World(trail_lag=timedelta(0), page_size=1), []
    clock = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    monkeypatch.setattr(pacing, "time", clock)
    world.add_account(Account(HUB_ACCOUNT, "hub"))
    world.cdk_names(world.add(Stack(*PLACE, "Deployed")), "ann")
    world.add(Stack(*PLACE, "Indexed"))
    with Simulator(world, latency=False, rate_limits=False).serving() as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        janitor = Janitor(table=MemoryTable(), cloud=Cloud(BotoGateway()))
        call = janitor.cloud.reader(HUB_ACCOUNT).at(PLACE.region)
        for _ in range(4):
            call("cloudformation:GetTemplate", StackName="Indexed")
        lookup = look_up(janitor, PLACE, (), world.now() - timedelta(hours=1))
    assert {name: visit.by for name, visit in lookup.trail.visits.items()} == {"Deployed": "ann"}
    assert (lookup.missed, lookup.trail.obscure_at) == (None, None)
    assert (world.calls["cloudtrail:LookupEvents"], sum(slept)) == (5, pytest.approx(2))

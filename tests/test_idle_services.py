"""With no emulator behind it, the simulator still answers what a topic or a role is asked."""

import os
from datetime import timedelta

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.aws.metrics import totals
from chalicelib.judge.findings.active import meters_of
from chalicelib.resources import probes
from chalicelib.resources.types import type_of
from orgsim.server import Simulator
from orgsim.world import HUB_ACCOUNT
from tests.support.parts import part


def test_real_botocore_finds_nothing_foreign_and_no_use(world):
    topic, now = part("News", "SNS::Topic"), world.now()
    with Simulator(world, latency=False, rate_limits=False).serving() as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        reader = Cloud(BotoGateway(), read_role=None).reader(HUB_ACCOUNT)
        call = reader.at(topic.stack.region)
        assert probes.ask(type_of(topic.type).contents, call, topic) is False
        for kind in ("IAM::Role", "EC2::VPC", "Events::EventBus"):
            assert probes.obstacles_to(part("It", kind), call) == []
        [total] = totals(reader, meters_of([topic]), now - timedelta(days=1), now).values()
        assert total == 0

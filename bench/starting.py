"""Work that is mostly start-up."""

import json
from urllib.parse import urlencode

from chalicelib.demo.slack import signed
from chalicelib.model.stack import StackKey
from chalicelib.notices.slack.click_store import waiting_clicks
from orgsim.generate import generate
from orgsim.world import HUB_ACCOUNT

from . import events, tables
from .assembly import write_assembly
from .organizations import Organization
from .track import check, middle, track

_LAPS = 5


def start_up(options):
    org = Organization(generate(1, options.seed))
    with track(org) as course:
        keys = [StackKey(HUB_ACCOUNT, "us-east-1", f"shop-{n}") for n in range(500)]
        assembly = write_assembly(course.folder / "cdk.out", "shop", keys)
        helped = course.median("--help", laps=_LAPS)
        read = course.median("manifest", assembly, "--json", laps=_LAPS)
        clicked = middle([course.invoke(_click(f"U{n}")) for n in range(_LAPS)])
    check("sweep" in helped.output, "the help")
    check(len(read.json["stacks"]) == len(keys), "the manifest")
    check(len(waiting_clicks(org.janitor().table)) == _LAPS, "the stored clicks")
    laps = {"`--help`": helped, "`manifest`, 500 stacks": read, "A Slack click, cold": clicked}
    return tables.laps(laps), tables.targets(
        ("`--help` in 0.3 s", tables.seconds(helped.wall), helped.wall <= 0.3),
        ("`manifest` in 1 s", tables.seconds(read.wall), read.wall <= 1),
        ("A cold click in 0.5 s of CPU", tables.seconds(clicked.cpu), clicked.cpu <= 0.5),
    )


def _click(user):
    payload = {"type": "block_actions", "user": {"id": user}, "actions": [{"action_id": "approve"}]}
    click = signed(urlencode({"payload": json.dumps(payload)}).encode())
    return events.request("POST", "/slack/actions", click.body, click.headers)

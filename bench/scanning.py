"""`scan` against Cloud Custodian, and at ten times the size."""

import json
import subprocess
import sys
from dataclasses import replace
from math import ceil

from chalicelib.jobs.sweep import judge_organization
from orgsim.generate import generate, reachable_tagged_roots
from orgsim.world import APP_ID_TAG

from . import tables
from .organizations import ROOT, Organization, typical
from .track import check, track

_CUSTODIAN = ("c7n-org==0.6.52", "c7n==0.9.53")


def race(options):
    org = Organization(generate(options.accounts, options.seed))
    c7n_org = None if options.no_custodian else options.c7n_org or _install_custodian()
    with track(org) as course:
        janitor = options.janitor or _install_janitor(course.folder / "venv")
        ours = checked_scan(replace(course, program=janitor))
        laps = {"`cdk-janitor scan`": ours}
        excess = ours.organization_calls / _fewest_calls(org.world) - 1
        goals = [("Calls within 5% of the fewest possible", f"{excess:.1%} over", excess <= 0.05)]
        if c7n_org:
            theirs = laps["`c7n-org run`"] = _custodian(course, c7n_org)
            ratio = theirs.wall / ours.wall
            goals.append(("50 times faster than `c7n-org`", f"{ratio:.0f} times", ratio >= 50))
    return f"{org.size}.", tables.laps(laps), tables.targets(*goals)


def growth(options):
    scans, sweeps = {}, {}
    for accounts in (options.accounts, options.accounts * 10):
        org = typical(accounts, options.seed, full_templates=False)
        judge_organization(org.janitor())
        with track(org) as course:
            scans[f"`scan`, {org.size}"] = checked_scan(course, laps=1)
            sweeps[f"`sweep`, {org.size}"] = sweep = course.cli("sweep", "--json")
            check(sweep.ids("cases") == org.orphans, "the sweep's cases")
    goals = []
    for name, (small, large) in {"scan": scans.values(), "sweep": sweeps.values()}.items():
        ratio, memory = large.wall / small.wall, large.megabytes
        goals.append((f"`{name}` takes at most 11 times as long", f"{ratio:.1f}", ratio <= 11))
        goals.append((f"`{name}` stays under 300 MB", f"{memory:.0f} MB", memory < 300))
    return tables.laps(scans | sweeps), tables.targets(*goals)


def checked_scan(course, laps=3):
    lap = course.median("scan", "--json", laps=laps)
    check(lap.ids("stacks") == reachable_tagged_roots(course.org.world), "the scan's stacks")
    return lap


def _fewest_calls(world):
    """Pages of accounts, then for each a sign-in, a list of regions and its pages of stacks."""
    active = [account for account in world.accounts.values() if account.state == "ACTIVE"]
    entered = [account for account in active if account.has_role]
    pages = (ceil(len(world.live(a.id, r)) / 100) or 1 for a in entered for r in a.regions)
    return ceil(len(world.accounts) / 20) + len(active) + len(entered) + sum(pages)


def _install_janitor(folder):
    """As users do, with no development tools. A git URL gives the last commit, without edits."""
    _install(folder, f"git+{ROOT.as_uri()}")
    return folder / "bin/cdk-janitor"


def _install(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)


def _install_custodian():
    """In an environment of its own, because it pins its own boto3."""
    folder = ROOT / ".venv-c7n"
    if not (folder / "bin/c7n-org").exists():
        _install(folder, *_CUSTODIAN)
    return folder / "bin/c7n-org"


def _custodian(course, c7n_org):
    world = course.org.world
    accounts = [
        {"account_id": a.id, "name": a.name, "role": f"arn:aws:iam::{a.id}:role/read"}
        for a in world.accounts.values()
        if a.state == "ACTIVE"
    ]
    filters = [{f"tag:{APP_ID_TAG}": "present"}, {"ParentId": "absent"}]
    policy = {"name": "tagged", "resource": "aws.cfn", "filters": filters}
    (course.folder / "accounts.json").write_text(json.dumps({"accounts": accounts}))
    (course.folder / "policy.json").write_text(json.dumps({"policies": [policy]}))
    arguments = "run -c accounts.json -u policy.json -s c7n -r all --dryrun --cache-path ."
    # It exits non-zero when any account is unreachable, so only its answer is checked.
    lap = course.run(c7n_org, *arguments.split(), "--cache-period", "0", may_fail=True)
    results = course.folder.glob("c7n/**/resources.json")
    found = {stack["StackId"] for result in results for stack in json.loads(result.read_text())}
    check(found == reachable_tagged_roots(world), "Cloud Custodian's stacks")
    return lap

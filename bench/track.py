"""Timing a program, in a process of its own, against a simulator that runs in this one."""

import gc
import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chalicelib.demo.emulator import sealed_environment
from orgsim.server import Simulator
from orgsim.tls import make_tls

from .organizations import ROOT, Organization

CLI = str(Path(sys.executable).with_name("cdk-janitor"))
PACE_SETTING = "CDK_JANITOR_CALLS_PER_SECOND"
_HUB_SERVICES = ("dynamodb", "secretsmanager", "sqs")


def check(is_right, what):
    if not is_right:
        sys.exit(f"WRONG ANSWER: {what}")


@dataclass
class Lap:
    wall: float
    cpu: float
    megabytes: float
    status: int
    output: str
    calls: Counter[str]
    throttled: int
    table: Counter[str]

    @property
    def json(self):
        return json.loads(self.output)

    def ids(self, key):
        return {entry["stack_id"] for entry in self.json[key]}

    @property
    def organization_calls(self):
        """All but those to the hub's own table, queues and secret."""
        return self.calls.total() - sum(map(self.calls_to, _HUB_SERVICES))

    def calls_to(self, service):
        return sum(n for action, n in self.calls.items() if action.startswith(f"{service}:"))


@dataclass
class Track:
    org: Organization
    folder: Path
    environment: dict[str, str]
    program: str | Path = CLI

    def cli(self, *arguments, **options):
        return self.run(self.program, *arguments, **options)

    def median(self, *arguments, laps=3):
        return middle([self.cli(*arguments) for _ in range(laps)])

    def invoke(self, *events):
        """One cold Lambda instance handles the events in turn."""
        settings = {
            "CDK_JANITOR_SCAN_QUEUE": "scan",
            "CDK_JANITOR_CASE_QUEUE": "case",
            "CDK_JANITOR_SLACK_SECRET": "slack",
            "PYTHONPATH": str(ROOT),
        }
        return self.run(sys.executable, "-m", "bench.invoke", stdin=json.dumps(events), **settings)

    def run(self, *command, stdin="", ctrl_c_after=0, may_fail=False, **settings):
        figures, errors = self.folder / "figures.json", self.folder / "stderr"
        stopwatch = (sys.executable, "-I", ROOT / "bench/stopwatch.py", figures, ctrl_c_after)
        self.org.start_counting()
        with errors.open("w") as stderr:
            output = subprocess.run(
                list(map(str, (*stopwatch, *command))),
                cwd=self.folder,
                env=self.environment | settings,
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                check=True,
            ).stdout
        lap = Lap(
            **json.loads(figures.read_text()),
            output=output,
            calls=self.org.world.calls.copy(),
            throttled=self.org.world.throttled.total(),
            table=self.org.table.used.copy(),
        )
        succeeded = may_fail or ctrl_c_after or not lap.status
        check(succeeded, f"{command[:3]} failed: {errors.read_text()[-2000:]}")
        return lap


def middle(laps):
    return sorted(laps, key=lambda lap: lap.wall)[len(laps) // 2]


@contextmanager
def track(org, *, paced=True):
    """Unpaced, there is no latency, rate limit or pacing: what is left is the janitor's work."""
    simulator = Simulator(org.world, latency=paced, rate_limits=paced)
    simulator.before_call = org.note
    gc.collect()
    gc.freeze()  # or collecting the simulated world would stall the simulator
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "ca-bundle.pem")
        with simulator.serving(make_tls(bundle)) as url:
            environment = sealed_environment(url) | {"AWS_CA_BUNDLE": str(bundle)}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            environment[PACE_SETTING] = "" if paced else "1000000"
            yield Track(org, Path(folder), environment)
    gc.unfreeze()

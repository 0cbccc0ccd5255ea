"""An orphan named Old, quarantined for a week under a rule that suspends."""

from chalicelib.cases.journal_store import load_journals
from tests.support.compute import Compute, one_of_each
from tests.support.org import Org

SUSPENDING = {"suspend": True, "quarantine": "7d"}
STAYING = "shop-beside-Old"


class Scene(Org):
    def __init__(self, rule=None, stack=None, **sections):
        super().__init__()
        self.compute = Compute(self.world)
        self.at_first = self.compute.state
        self.policy(SUSPENDING | (rule or {}), **sections)
        self.create("Old", **stack or one_of_each())
        self.orphan("Old")
        self.sweep()

    def suspended(self):
        self.tick()
        assert self.compute.is_off
        return self

    def next_tick(self):
        self.wait(minutes=5)
        self.tick()

    def pass_days(self, days):
        self.wait(days=days)
        self.sweep()

    def release(self):
        self.publish(f"{STAYING} Old")

    def events(self, action):
        return [entry.detail for entry in self.audit("Old") if entry.action == action]

    @property
    def is_back_on(self):
        forgotten = not load_journals(self.table) and not self.case("Old").switched_off
        return self.compute.state == self.at_first and forgotten

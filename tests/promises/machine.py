"""The state machine: which events make up a history, and what must hold throughout."""

import sys
from collections import Counter
from datetime import timedelta

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from chalicelib.cases.store import open_cases
from tests.promises.history import FIRST_CODE, PEOPLE, POLICIES, History
from tests.promises.in_turn import in_turn
from tests.promises.service import handlers_without_lambda
from tests.promises.trouble import FAULTS, LAST_MOMENTS, MOMENTS, Trouble

SWEEP, APPROVE_ALL = ("sweep", {}), ("approve_all", {})
TWO_HOURS = ("wait", {"span": timedelta(hours=2)})


def one_of(*values):
    """A value that is given twice comes twice as often."""
    return st.sampled_from(values)


def event(name, **arguments):
    return st.tuples(st.just(name), st.fixed_dictionaries(arguments))


which = st.integers(0, 7)
deployment = one_of("shop/default", *FIRST_CODE)
usually = one_of(True, True, True, False)
nearly_always = one_of(*[True] * 7, False)
seldom = one_of(False, False, False, True)
span = one_of(timedelta(hours=2), timedelta(minutes=1), timedelta(hours=25))
policy = st.integers(0, len(POLICIES) - 1)
ending = ("succeeds", "succeeds", "fails", "loses its publish")
start = one_of("pending", "pending", "pending", "silent", "silent", "delete-first")


def deploys(**more):
    return event(
        "deploy",
        deployment=deployment,
        change=one_of("drop", "drop", "rename", "revert", "add", "none"),
        which=which,
        start=start,
        ending=one_of(*ending, "succeeds", "runs on", "runs on"),
        listed=nearly_always,
        committed=usually,
        replaces=seldom,
        ttl=usually,
        **more,
    )


def serving(**more):
    deliveries = st.lists(st.tuples(which, seldom), min_size=2, max_size=6)
    return event("serve", start=one_of("sweep", "tick", None), deliveries=deliveries, **more)


finishes = event("finish", which=which, ending=one_of(*ending))
second_thoughts = st.one_of(
    event("declare_again", which=which, deployment=deployment, start=start),
    event("keep", which=which, span=span),
    event("pause", app=one_of(None, "shop", "blog")),
    event("edit_policy", policy=policy),
)
reorganizations = st.one_of(
    event("retire", deployment=deployment, listed=usually, only_its_own=seldom),
    event("move", which=which, to=deployment, adopted_first=st.booleans()),
    event("pick", which=which),
)
references = event("refer", which=which, consumer=which, by_import=seldom, by_pipeline=seldom)
accidents = st.one_of(
    references,
    event(
        "tamper",
        which=which,
        how=one_of("update", "protect", "jam", "untag", "destroy", "cdk deploy"),
    ),
)
reliefs = st.one_of(
    event("approve_all"),
    event("approve", which=which, by=one_of(*PEOPLE), from_an_old_card=st.booleans()),
    event("resume"),
    event("waive", which=which),
    event("stop_referring", which=which),
)
waits = event("wait", span=span)
rivals = st.one_of(
    second_thoughts, accidents, waits, event("sweep"), serving(), deploys(), finishes, reliefs
)
moment, skip = one_of(*MOMENTS), st.integers(0, 119)
troubles = st.one_of(
    st.builds(Trouble, st.just("race"), moment, skip, st.lists(rivals, min_size=1, max_size=3)),
    st.builds(Trouble, one_of(*FAULTS), moment, skip),
)
jobs = st.one_of(
    event("sweep", trouble=st.none() | troubles), serving(trouble=st.none() | troubles)
)
last_moment = one_of(*LAST_MOMENTS)
ambushes = st.one_of(
    st.builds(Trouble, st.just("race"), last_moment, skip, st.tuples(second_thoughts)),
    st.builds(
        Trouble, st.just("race"), last_moment, skip, st.lists(rivals, min_size=1, max_size=3)
    ),
    st.builds(Trouble, one_of(*FAULTS), last_moment, skip),
)
troubled_publishes = st.builds(
    Trouble,
    one_of("race", "crash after", "lost reply", "failure"),
    one_of("a commit"),
    one_of(0, 1),
    st.lists(rivals, min_size=1, max_size=2),
)


class Histories(RuleBasedStateMachine):
    """Hypothesis switches some rules off in each history, so every rule may end with a job."""

    # How many histories met each thing, and how often it was met in all.
    histories, times = Counter(), Counter()
    history = None

    @initialize(
        policy=one_of(0, 0, 1, 1, 2, 3, 4),
        twins=one_of("one commit", "in turn", None),
        first=which,
        second=which,
        service=st.booleans(),
    )
    def begin(self, policy, twins, first, second, service):
        """There are orphans from the start, or most histories would be over before a deletion."""
        self.history, self.as_service = History(policy, twins), service
        for dropped in (first, second):
            self.history.deploy("shop/default", "drop", dropped)

    @rule(event=deploys(trouble=st.one_of(st.none(), troubled_publishes)), job=st.none() | jobs)
    def deploy(self, event, job):
        self._play(event, job)

    @rule(event=finishes | reorganizations, job=st.none() | jobs)
    def reorganize(self, event, job):
        self._play(event, job)

    @rule(event=second_thoughts | accidents, job=st.none() | jobs)
    def interfere(self, event, job):
        self._play(event, job)

    @rule(event=reliefs, wait=waits, job=jobs)
    def go_ahead(self, event, wait, job):
        self._play(event, wait, job)

    @rule(event=second_thoughts | accidents | reorganizations, wait=waits, job=jobs)
    def change_a_ripe_case(self, event, wait, job):
        self._play(SWEEP, APPROVE_ALL, event, wait, job)

    @rule(event=deploys(), job=event("sweep", trouble=ambushes) | serving(trouble=ambushes))
    def ambush_a_deletion(self, event, job):
        self._play(event, SWEEP, APPROVE_ALL, TWO_HOURS, job)

    @rule(reference=references, then=st.none() | event("waive", which=which) | reliefs, job=jobs)
    def use_an_orphan(self, reference, then, job):
        self._play(reference, SWEEP, then, APPROVE_ALL, TWO_HOURS, job)

    @rule(events=st.lists(deploys() | finishes, min_size=2, max_size=6), job=st.none() | jobs)
    def deploy_several_times(self, events, job):
        self._play(*events, job)

    @rule(stack=which, wait=waits, job=jobs)
    def deploy_an_orphan_by_hand(self, stack, wait, job):
        by_hand = ("tamper", {"which": stack, "how": "cdk deploy"})
        self._play(SWEEP, APPROVE_ALL, by_hand, wait, job)

    @invariant()
    def no_promise_is_broken(self):
        breaches = self.history.referee.breaches
        assert not breaches, breaches

    def teardown(self):
        """Once faults stop, every orphan that nothing blocks is approved and must go."""
        history = self.history
        if history is None or history.referee.breaches or sys.exc_info()[0]:
            return
        met = +history.met
        left = history.calm_down(self.as_service)
        waits = {case.key.name: case.waiting_for for case in open_cases(history.table)}
        assert not left, f"never finished: {left}; the cases wait for {waits}"
        self.no_promise_is_broken()
        met["DeleteStack once faults stopped"] = history.met["DeleteStack"] - met["DeleteStack"]
        met["histories"] = 1
        self.times.update(met)
        self.histories.update((+met).keys())

    def _play(self, *events):
        for happening in filter(None, events):
            self.history.happen(happening)


def play(histories, seeded, *, shrink=True):
    """Raises AssertionError, with the history as a note, if a promise is broken."""
    Histories.histories.clear()
    Histories.times.clear()
    chosen = settings(
        max_examples=histories,
        stateful_step_count=8,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    with in_turn(), handlers_without_lambda():
        run_state_machine_as_test(seed(seeded)(Histories), settings=chosen)

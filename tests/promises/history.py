"""One organization's history: each event is played to the real jobs and noted in the model."""

from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count

from chalicelib.decide.decisions import RefusedError, Shown
from chalicelib.errors import BadInputError, JanitorError
from chalicelib.jobs import decisions
from chalicelib.jobs.sweep import sweep
from chalicelib.model.manifest import Kind
from chalicelib.store.cases import load_case, open_cases
from chalicelib.store.memory import MemoryTable
from orgsim.world import APP_ID_TAG
from tests.promises.hooks import HookedTable
from tests.promises.model import DAY, Approval, Deployment, Facts, Model, Policy, Rule
from tests.promises.referee import Referee, Sight
from tests.promises.service import Service
from tests.promises.trouble import troubled
from tests.support.gateway import Crash
from tests.support.org import CI, DEV, OPERATOR, PROD, REGIONS, Org, policy_text
from tests.support.resources import resource, template

NAMES = ("A", "B", "C", "D@eu-west-1", "dev/E", "dev/F", "G", "dev/H")
HOLDS_DATA = ("B", "dev/F")
FIRST_CODE = {
    "shop/default": ("A", "B", "D@eu-west-1", "dev/E"),
    "shop/pr-1": ("dev/F",),
    "blog/default": ("C",),
}
PEOPLE = ("ada", "bob")

_TRUSTING = Rule(accept=("mass-drop", "contested", "changed-since-drop", "rolled-back"))
_CAREFUL = Rule(quarantine=timedelta(hours=1), approvals=1)
POLICIES = (
    Policy(_TRUSTING, _TRUSTING),
    Policy(_TRUSTING, _TRUSTING, per_day=1),
    Policy(_CAREFUL, replace(_TRUSTING, accept=(*_TRUSTING.accept, "data-loss")), per_app=2),
    Policy(replace(_TRUSTING, quarantine=timedelta(hours=1)), Rule(), hours=range(9, 13)),
    Policy(Rule(approvals=2), Rule(approvals=1, suspend=True)),
    Policy(Rule("report"), _TRUSTING),
    Policy(_TRUSTING, Rule("quarantine")),
    Policy(_TRUSTING, _TRUSTING, per_day=0),
)


@dataclass(frozen=True)
class Deploy:
    deployment: str
    names: frozenset
    listed: bool
    ttl: timedelta | None


class History:
    """An event is (name, arguments). Where one needs a stack, `which` chooses among the live."""

    def __init__(self, policy):
        self.table = MemoryTable()
        self.org = Org(table=HookedTable(self.table))
        self.org.accounts["hub"].default_regions = REGIONS[:1]
        self.model = Model({name: Deployment(name.partition("/")[0]) for name in FIRST_CODE})
        self.referee = Referee(self.org, self.table, self.model)
        self.met = self.referee.met
        self.service = Service(self)
        self._commits = {name: [frozenset(code)] for name, code in FIRST_CODE.items()}
        self._running, self._shown, self._numbers = [], {}, count()
        self.edit_policy(policy)
        for deployment in FIRST_CODE:
            self.deploy(deployment)

    def happen(self, event):
        name, arguments = event
        self.org.wait(seconds=1)
        getattr(self, name)(**arguments)

    # What teams do.

    def deploy(self, deployment, change="none", which=0, start="pending", ending="succeeds", **how):
        """How may say that the publisher is not `listed`, give a `ttl`, or bring `trouble`."""
        names = self._commit(deployment, change, which)
        ttl = DAY if how.get("ttl") and deployment == "shop/pr-1" else None
        deploy = Deploy(deployment, names, how.get("listed", True), ttl)
        self.met["deploys overlapped"] += any(d.deployment == deployment for d in self._running)
        if start != "silent" and not self._publish(deploy, start, how.get("trouble")):
            return
        for name in sorted(names):
            if self._named(name) is None:
                self._create(name, deployment.partition("/")[0])
        self._running.append(deploy)
        if ending != "runs on":
            self.finish(-1, ending, how.get("trouble") if start == "silent" else None)

    def finish(self, which, ending, trouble=None):
        if not self._running:
            return
        deploy = self._running.pop(which % len(self._running))
        app, stacks = deploy.deployment.partition("/")[0], map(self._named, sorted(deploy.names))
        stacks = list(stacks)
        if not all(stack and not stack.status.startswith("DELETE") for stack in stacks):
            ending = "fails"
        self.met[f"deploy {ending}"] += 1
        for stack in (s for s in stacks if s and not s.status.startswith("DELETE")):
            if ending == "fails":
                if stack.status == "CREATE_IN_PROGRESS":
                    self._change(stack, "UPDATE_ROLLBACK_COMPLETE")
            elif stack.status == "CREATE_IN_PROGRESS" and stack.tags[APP_ID_TAG] == app:
                stack.status = "CREATE_COMPLETE"
            elif "ROLLBACK" in stack.status or stack.tags.get(APP_ID_TAG) != app:
                self._change(stack, tags={APP_ID_TAG: app})
        if ending == "succeeds":
            self._publish(deploy, "completed", trouble)

    def move(self, which, to, adopted_first):
        """A stack moves to another deployment, which may be another app's."""
        name = NAMES[which % len(NAMES)]
        owners = [d for d, commits in self._commits.items() if name in commits[-1] and d != to]
        self.met["a stack moved"] += bool(owners)
        steps = [(owner, self._commits[owner][-1] - {name}) for owner in owners]
        steps.insert(0 if adopted_first else len(steps), (to, self._commits[to][-1] | {name}))
        for deployment, names in steps:
            if names:
                self._commits[deployment].append(names)
                self.deploy(deployment)

    def declare_again(self, which, deployment, start):
        """Someone wants one particular stack back."""
        if stack := self._stack(which):
            commits = self._commits[deployment]
            commits.append(commits[-1] | {self.model.stacks[stack.id].name})
            self.deploy(deployment, start=start)

    def retire(self, deployment, listed):
        self._publish(Deploy(deployment, frozenset(), listed, None), "retirement", None)

    # What happens in the accounts.

    def refer(self, which, consumer, by_import):
        producer, user = self._stack(which), self._named(NAMES[consumer % len(NAMES)])
        if not (producer and user) or user is producer or not _is_steady(user):
            return
        self.met["a new reference"] += 1
        self._set_use(user, producer, by_import)

    def stop_referring(self, which):
        users = [s for s in self.referee.live() if self.model.stacks[s.id].uses and _is_steady(s)]
        if users:
            self._set_use(users[which % len(users)], None, by_import=False)

    def tamper(self, which, how):
        if (stack := self._stack(which)) is None or not _is_steady(stack):
            return
        if how == "update":
            self._change(stack)
        elif how == "untag":
            self._change(stack, tags={})
        elif how == "destroy":
            self.org.destroy(stack)
        elif how == "jam":
            stack.undeletable = ("Topic",)
        else:
            stack.protected = not stack.protected
            self.model.stacks[stack.id].protected_since = self.now if stack.protected else None

    def wait(self, span):
        self.org.wait(span)

    # What operators do.

    def approve(self, which, by, from_an_old_card):
        if stack := self._stack(which):
            self._approve(stack.id, by, from_an_old_card)

    def approve_all(self):
        for case in open_cases(self.table):
            for by in PEOPLE if case.approvals_missing else ():
                self._approve(case.stack_id, by)

    def keep(self, which, span):
        stack = self._stack(which)
        if stack and load_case(self.table, stack.id):
            with self._decision():
                decisions.keep(self.org.janitor(), stack.id, span, "still needed", OPERATOR)
                facts = self.model.stacks[stack.id]
                facts.kept_at, facts.kept_until = self.now, self.now + span

    def waive(self, which):
        held = [c for c in open_cases(self.table) if any(f.code == "in-use" for f in c.blocks)]
        if held:
            stack_id = held[which % len(held)].stack_id
            with self._decision():
                case = decisions.waive(self.org.janitor(), stack_id, "in-use", "known", OPERATOR)
                self.model.stacks[stack_id].waivers.append((self.now, str(case.waivers)))

    def pick(self, which):
        if stack := self._stack(which):
            with self._decision(), suppress(BadInputError):
                self.org.pick(stack)
                self.model.stacks[stack.id].picked = True

    def pause(self, app):
        with self._decision():
            self.org.pause(app)
        self.model.paused.add(app)

    def resume(self):
        for app in list(self.model.paused):
            with self._decision():
                self.org.resume(app)
            self.model.paused.remove(app)

    def edit_policy(self, policy):
        chosen = POLICIES[policy]
        with self._decision():
            decisions.apply_policy(self.org.janitor(), _TEXTS[policy], OPERATOR)
        self.model.apply(chosen, self.now)

    # What the janitor does.

    def sweep(self, trouble=None):
        """As the CLI does it."""
        janitor, alone = self.org.janitor(), not (trouble or self.referee.jobs)
        with self.job(trouble) as sight:
            sight.run_id = janitor.run_id
            if alone:
                self.model.forget_other_rules()
            sweep(janitor, timedelta(seconds=5), sleep=lambda _: self.org.wait(seconds=1))

    def serve(self, start, deliveries, trouble=None):
        """As Lambda does it."""
        self.service.start(start)
        for which, again in deliveries:
            self.service.deliver(which, again, trouble)
            if which < 6:  # Mostly, or few of the deliveries would ever get as far as a deletion.
                self.service.finish_early_sweep(trouble)

    @contextmanager
    def job(self, trouble=None):
        """A job that is left alone must not fail. One that is troubled may."""
        sight = Sight()
        self.referee.jobs.append(sight)
        try:
            with (
                suppress(Crash, JanitorError) if trouble else nullcontext(),
                troubled(self, trouble, sight) if trouble else nullcontext(),
            ):
                yield sight
        finally:
            self.referee.jobs.pop()

    def calm_down(self, as_service):
        """Faults stop and people approve. Returns the stacks that should have gone, and stayed."""
        while self._running:
            self.happen(("finish", {"which": 0, "ending": "succeeds"}))
        self.resume()
        if not self.model.policy.deletes_everywhere:
            self.edit_policy(0)
        for stack in self.referee.live():
            stack.undeletable = ()
        self.org.wait(days=2)
        for _ in range(16):
            self.org.wait(self.now.replace(hour=10, minute=0) + DAY - self.now)
            self.service.run("sweep") if as_service else self.sweep()
            if not (left := self._unfinished()):
                break
            self.approve_all()
            if as_service:
                self.org.wait(hours=2)
                self.service.run("tick")
                self.org.wait(
                    minutes=5
                )  # A block that has just cleared leaves it waiting for reads.
                self.service.run("tick")
        return left

    @property
    def now(self):
        return self.org.clock()

    def _unfinished(self):
        deployments = self.model.deployments.items()
        live = {stack.id for stack in self.referee.live()}
        cases = open_cases(self.table)
        # One that has only just begun is no fault.
        running = [case for case in cases if case.state == "deleting"]
        return [
            *self.referee.owed(),
            *(name for name, d in deployments if d.ttl_is_certain and d.has_expired(self.now)),
            *(case.stack_id for case in cases if case.stack_id not in live),
            *(c.stack_id for c in running if self.now - c.attempt.started_at > timedelta(hours=1)),
        ]

    def _commit(self, deployment, change, which):
        commits = self._commits[deployment]
        now = commits[-1]
        old = {sorted(now)[which % len(now)]}
        new = set(sorted(set(NAMES) - now, reverse=which % 2)[which % 3 :][:1])
        changed = {
            "none": now,
            "add": now | new,
            "drop": now - old,
            "rename": now - old | new,
            "revert": commits[max(0, len(commits) - 2)],
        }[change]
        self.met[f"code change: {change}"] += bool(changed) and changed != now
        if changed and changed != now:
            commits.append(changed)
        return commits[-1]

    def _publish(self, deploy, kind, trouble):
        """False if the publisher was told to stop. One that dies is taken to go on regardless."""
        app, name = deploy.deployment.split("/")
        deployment, receipt = self.model.deployments[deploy.deployment], None
        with self.job(trouble) as sight:
            sight.publishing = (deployment, kind, deploy.names, deploy.listed, deploy.ttl)
            receipt = self.org.publish(
                " ".join(sorted(deploy.names)),
                app,
                deployment=name,
                kind=Kind(kind),
                ttl=deploy.ttl,
                by=CI if deploy.listed else OPERATOR,
            )
        if receipt is None:
            return True
        assert sight.was_recorded
        self.met["a publish was late"] += receipt.late
        self.referee.too_late.update(receipt.deleting)
        return not receipt.deleting

    def _approve(self, stack_id, by, from_an_old_card=False):
        if (case := load_case(self.table, stack_id)) is None:
            return
        current = (Shown.of(case), self.now)
        first = self._shown.setdefault(stack_id, current)
        shown, at = first if from_an_old_card else current
        with self._decision():
            decisions.approve(self.org.janitor(), stack_id, shown, by)
            self.model.stacks[stack_id].approvals.append(Approval(by, at, shown.concerns))

    @contextmanager
    def _decision(self):
        with self.job():
            try:
                yield
            except RefusedError:
                self.met["a decision was refused"] += 1

    def _stack(self, which):
        """Mostly an undeclared one and, in a race, mostly the one that the job is looking at."""
        live = self.referee.live()
        if self.referee.jobs and which < 6 and self.referee.in_hand in live:
            return self.referee.in_hand
        undeclared = [s for s in live if not self.model.is_declared(self.model.stacks[s.id].name)]
        pool = undeclared if undeclared and which < 7 else live
        return pool[which % len(pool)] if pool else None

    def _named(self, name):
        key = self.org.key(name)
        return next((s for s in self.org.world.live(*key.place) if s.name == key.name), None)

    def _create(self, name, app):
        account, region, short = self.org.key(name)
        stack = self.org.create(
            name,
            app,
            id=f"arn:aws:cloudformation:{region}:{account}:stack/{short}/{next(self._numbers)}",
            status="CREATE_IN_PROGRESS",
            template=_template(name),
            outputs={"Name": "value"},
            exports={f"of-{short}": "value"},
        )
        self.model.stacks[stack.id] = Facts(name, [stack.created], name in HOLDS_DATA)

    def _change(self, stack, status="UPDATE_COMPLETE", **fields):
        self.org.update(stack, status, **fields)
        self.model.stacks[stack.id].changes.append(self.now)

    def _set_use(self, user, producer, by_import):
        facts, imports, properties = self.model.stacks[user.id], (), {}
        if by_import and (user.account, user.region) == (producer.account, producer.region):
            imports = tuple(producer.exports)
        elif producer:
            role = f"arn:aws:iam::{producer.account}:role/read-outputs"
            output = {"StackName": producer.name, "OutputName": "Name", "Region": producer.region}
            properties = {"DisplayName": {"Fn::GetStackOutput": output | {"RoleArn": role}}}
        self._change(user, imports=imports, template=_template(facts.name, **properties))
        facts.uses = producer and (self.model.stacks[producer.id].name, self.now)


def _is_steady(stack):
    return stack.status.endswith("_COMPLETE")


def _template(name, **properties):
    data = {"Orders": resource("DynamoDB::Table")} if name in HOLDS_DATA else {}
    return template(Topic=resource("SNS::Topic", **properties), **data)


def _text(policy):
    def rule(name, account):
        terms = getattr(policy, name)
        return {
            "name": name,
            "match": {"accounts": [account]},
            "action": terms.action,
            "quarantine": f"{terms.quarantine.total_seconds():.0f}s",
            "approvals": terms.approvals,
            "accept": list(terms.accept),
            "suspend": terms.suspend,
        }

    sections = {
        "limits": {"deletions_per_day": policy.per_day, "deletions_per_app_per_day": policy.per_app}
    }
    if len(policy.hours) < 24:
        sections["window"] = {"hours": f"{policy.hours.start}:00-{policy.hours.stop}:00"}
    return policy_text(rule("prod", PROD), rule("dev", DEV), **sections)


_TEXTS = [_text(policy) for policy in POLICIES]

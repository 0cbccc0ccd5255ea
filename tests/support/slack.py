"""An organization whose janitor talks, through the real WebClient, to a Slack on loopback."""

import copy
import json
from dataclasses import replace

from chalicelib.demo.slack import SECRET
from chalicelib.handlers.slack import store_click
from chalicelib.notices.slack.client import Slack
from chalicelib.notices.slack.secret import SlackSecret
from chalicelib.notices.slack.turn import run_slack
from tests.support.org import Org

OWNERS, PAYMENTS, OPS = "C0OWNERS", "C0PAYMENTS", "C0OPS"
ANA, BEN, GROUP, IN_GROUP, OUTSIDER = "U0ANA", "U0BEN", "S0TEAM", "U0CY", "U0OUT"
ROUTE = {"channel": OWNERS, "approvers": [ANA, BEN, GROUP]}


class SlackOrg(Org):
    def __init__(self, gateway, slack):
        self.slack, self.secret = slack, SECRET
        super().__init__(gateway)
        self.ask()

    def ask(self, sections=None, **rule):
        """One rule, which by default wants a week and one approval from OWNERS."""
        self.policy({"approvals": 1, "quarantine": "7d", "slack": ROUTE} | rule, **sections or {})

    def janitor(self, **fields):
        client = Slack(SlackSecret("slack", lambda _: self.secret), self.slack.url)
        return replace(super().janitor(**fields), messengers=(client,) if self.secret else ())

    def work(self, **fields):
        """What the Slack worker does in Lambda. Returns its failures."""
        return run_slack(self.janitor(**fields)).failures

    def press(self, action, user=ANA, card=None, **options):
        """The click is stored, and not yet applied."""
        at = self.wait(seconds=1).timestamp()
        request = self.slack.click(card or self.card, action, user, at=at, **options)
        assert self.send(request) == 200
        return request

    def send(self, request):
        secret = json.loads(SECRET)["signing_secret"]
        return store_click(self.table, lambda: secret, request.headers, request.body, self.clock())

    def click(self, *arguments, **options):
        self.press(*arguments, **options)
        assert self.work() == ()

    @property
    def card(self):
        """The newest, as it reads at this moment: later edits do not change the copy."""
        return copy.deepcopy(self.slack.cards[-1])

    @property
    def replies(self):
        return [message for message in self.slack.messages if message.thread]

    def approvers(self, stack):
        return [approval.by.removeprefix("slack:") for approval in self.case(stack).approvals]

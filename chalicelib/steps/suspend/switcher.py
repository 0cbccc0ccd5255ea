"""The only module that switches things off and on. Its calls are made with the suspend role."""

from ...aws.cloud import Cloud
from ...cases.journal import Change
from ...model.stack import Place
from ...resources.probes import DeclaredCalls
from ...resources.switches import Reading
from ...resources.types import kind_of

SUSPEND_ROLE = "cdk-janitor-suspend"


class Switcher:
    def __init__(self, cloud: Cloud, place: Place) -> None:
        self._member = cloud.member(place.account, SUSPEND_ROLE)
        self._call = self._member.at(place.region)

    def sign_in(self) -> None:
        self._member.sign_in()

    def set(self, change: Change, value: str, latest: Reading) -> None:
        """Give the change's switch a value, and leave all else as the latest reading has it."""
        kind = kind_of(change.switch)
        call = DeclaredCalls(self._call, kind.actions)
        kind.write(call, change.switch, value, change.before, latest)

"""SSM parameters, through which CDK passes values between regions."""

from dataclasses import replace
from typing import Any

from ..model.stack import Stack
from ..model.thing import Thing
from .arns import thing_named
from .templates.resolve import known
from .types import PARAMETER


def parameter_in(region: Any, name: Any, stack: Stack) -> Thing | None:
    if not (known(region) and known(name)):
        return None
    return thing_named(PARAMETER, name, replace(stack, region=region))

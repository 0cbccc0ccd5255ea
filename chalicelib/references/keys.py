"""The encryption keys that a deletion would destroy, and those that the data it keeps needs."""

from collections.abc import Iterator

from ..model.forecast import Fate, Part
from ..model.thing import Thing
from ..resources import types
from ..resources.arns import thing_named, things_in
from ..resources.artifacts import holds_only_artifacts
from ..resources.forecast import Forecast
from ..resources.templates.resolve import known, strings
from ..resources.types import type_of
from .index import Reference, refer
from .names import things_of


def doomed_keys(forecast: Forecast) -> dict[Thing, Part]:
    """Each key that would be deleted, by its id and by its aliases."""
    keys = {
        t: part for part in forecast.going if type_of(part.type).is_key for t in things_of(part)
    }
    for alias in (part for part in forecast.parts if part.type == types.KEY_ALIAS):
        for target in keys.keys() & _keys_named_by(alias):
            keys |= dict.fromkeys(things_of(alias), keys[target])
    return keys


def keys_of_kept_data(forecast: Forecast) -> tuple[Reference, ...]:
    kept = (p for p in forecast.parts if p.fate is not Fate.DESTROYED)
    data = (p for p in kept if not (type_of(p.type).stateless or type_of(p.type).is_key))
    wanted = (part for part in data if not holds_only_artifacts(part, forecast.links))
    return tuple(sorted({refer(key, part.path) for part in wanted for key in _keys_named_by(part)}))


def _keys_named_by(part: Part) -> Iterator[Thing]:
    for name, text in strings(dict(part.properties)):
        yield from (thing for thing in things_in(text, part.stack) if thing.name.startswith("kms:"))
        if known(text) and ("kms" in name.lower() or name.endswith("KeyId")):
            kind = types.KEY_ALIAS if text.startswith("alias/") else types.KEY
            if thing := thing_named(kind, text, part.stack):
                yield thing

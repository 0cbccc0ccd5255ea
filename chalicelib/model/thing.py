"""What a template can name."""

from typing import NamedTuple

from .digest import digest


class Thing(NamedTuple):
    """Something that a template can name. Account or region is empty where its name has none."""

    account: str
    region: str
    name: str

    @property
    def key(self) -> str:
        # Names can come from parameter values, so the index holds only their digests.
        return digest(*self)

    @property
    def scope(self) -> str:
        """Where references to it from other accounts are filed."""
        return self.account or self.key

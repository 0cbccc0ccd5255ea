"""The user's own CDK CLI, run with our terminal."""

import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..errors import BadInputError, JanitorError


@dataclass(frozen=True)
class CdkProgram:
    command: tuple[str, ...]

    @classmethod
    def find(cls, given: str | None) -> Self:
        if given is None:
            # The project's own version first, as npx would choose.
            local = (str(d / "node_modules/.bin") for d in (Path.cwd(), *Path.cwd().parents))
            program = next(
                filter(None, (shutil.which("cdk", path=p) for p in (*local, None))), None
            )
            words = []
        else:
            try:
                name, *words = shlex.split(given)
            except ValueError:
                raise BadInputError(f"--cdk {given!r} is not a command: try 'npx cdk'") from None
            program = shutil.which(name)
        if program is None:
            raise BadInputError(
                f"cannot find {given or 'cdk'!r}: install the npm package aws-cdk, "
                "or say how to run it with --cdk"
            )
        return cls((program, *words))

    def run(self, arguments: Sequence[str]) -> int:
        """Its exit status, as a shell would report it."""
        signals: list[int] = []
        process: subprocess.Popen[bytes] | None = None

        def forward(number: int, _: object) -> None:
            signals.append(number)
            if process:
                process.send_signal(number)

        # A CI system that cancels a job may signal only us, and CDK must not run on alone.
        before = {n: signal.signal(n, forward) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            process = subprocess.Popen([*self.command, *arguments])  # noqa: S603
            if signals:  # It came while CDK was starting.
                process.send_signal(signals[0])
            status = process.wait()
        except OSError as error:
            raise JanitorError(f"cannot run {self.command[0]}: {error.strerror}") from error
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
        if signals and not status:  # A wrapper script may hide that CDK was cut short.
            status = -signals[0]
        return status if status >= 0 else 128 - status

"""The real CDK: its CLI, its library for JavaScript apps, and the TypeScript compiler."""

import fcntl
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

NODE_PROJECT = Path(__file__).parents[1] / "node"
NODE_MODULES = NODE_PROJECT / "node_modules"


def require_program(name, reason=None):
    """Skip where a program is missing, except in CI, where a skip would hide the gap."""
    if shutil.which(name) is None:
        reason = reason or f"{name} is not installed"
        if os.environ.get("CI") == "true":
            pytest.fail(f"{reason}, and CI must run this test")
        pytest.skip(f"{reason}, and this test needs it")


def install(installer_environment=None):
    """Install tests/node/package.json, once however many test processes ask."""
    require_program("node")
    require_program("npm")
    stamp = NODE_MODULES / ".installed"
    with (NODE_PROJECT / "package.json").open() as package:
        fcntl.flock(package, fcntl.LOCK_EX)
        wanted = package.read()
        if not stamp.exists() or stamp.read_text() != wanted:
            npm = ["npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit"]
            done = subprocess.run(
                npm,
                cwd=NODE_PROJECT,
                env=installer_environment,
                capture_output=True,
                text=True,
                check=False,
            )
            assert done.returncode == 0, done.stderr
            stamp.write_text(wanted)


@dataclass(frozen=True)
class Cdk:
    """Runs programs in a CDK project. `env` has `cdk` and `tsc` on its PATH."""

    project: Path
    env: dict

    def run(self, *command, check=True, **env):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.project,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def __call__(self, *arguments, check=True):
        return self.run("cdk", *arguments, "--no-notices", check=check)


def real_cdk(project, aws_env=None, installer_environment=None):
    """CDK for the folder `project`. It reaches what this process would, or `aws_env` names."""
    install(installer_environment)
    home = project / ".home"
    home.mkdir(parents=True, exist_ok=True)
    if not (project / "node_modules").exists():
        (project / "node_modules").symlink_to(NODE_MODULES)
    # Under pytest the environment is already sealed: its AWS endpoint is a port that refuses calls.
    env = os.environ | {
        "PATH": os.pathsep.join([str(NODE_MODULES / ".bin"), os.environ["PATH"]]),
        "HOME": str(home),
        "CDK_HOME": str(home),
        "CDK_DISABLE_CLI_TELEMETRY": "true",
        "CDK_DISABLE_VERSION_CHECK": "true",
        "JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION": "true",
        "NO_COLOR": "1",
    }
    # CDK_HOME holds no settings; this file does, and it stops the CLI from fetching notices.
    (home / ".cdk.json").write_text('{"notices": false}')
    return Cdk(project, env | _aws_settings(aws_env or {}))


def _aws_settings(environment):
    return {
        name: value
        for name, value in environment.items()
        if name.startswith(("AWS_", "CDK_JANITOR_"))
    }


def git(folder, *words):
    """With none of the user's own settings."""
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *author, *words]
    subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, check=True)

import json
import shutil
from pathlib import Path

import pytest

from tests.support.resources import resource, template

EXAMPLES = Path(__file__).parents[1] / "fixtures/assemblies"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty CDK project, as the working directory, with a home of its own."""
    folder = tmp_path / "My Shop"
    folder.mkdir()
    (folder / "cdk.json").write_text(json.dumps({"app": "node app.js"}))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CI_COMMIT_SHA", raising=False)
    monkeypatch.delenv("GITHUB_SHA", raising=False)
    return folder


@pytest.fixture
def synthesized(project):
    """Puts an example assembly in the project's cdk.out, without the stacks named."""

    def synthesize(example, without=()):
        out = project / "cdk.out"
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(EXAMPLES / example / "cdk.out", out)
        if without:
            manifest = json.loads((out / "manifest.json").read_text())
            for name in ("Tree", *without):
                manifest["artifacts"].pop(name, None)
            (out / "manifest.json").write_text(json.dumps(manifest))
        return out

    return synthesize


@pytest.fixture
def staged(project):
    """Writes cdk.out from lists of stack names by Stage. No stack names an environment."""

    def write(folder, artifacts):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "template.json").write_text(json.dumps(template(Topic=resource("SNS::Topic"))))
        manifest = {"version": "36.0.0", "artifacts": artifacts}
        (folder / "manifest.json").write_text(json.dumps(manifest))

    def stack(stage, name):
        return {
            "type": "aws:cloudformation:stack",
            "environment": "aws://unknown-account/unknown-region",
            "displayName": f"{stage}/{name}",
            "properties": {"templateFile": "template.json", "stackName": name},
        }

    def synthesize(stages):
        out, nested = project / "cdk.out", {}
        for stage, names in stages.items():
            write(out / f"assembly-{stage}", {name: stack(stage, name) for name in names})
            properties = {"directoryName": f"assembly-{stage}", "displayName": stage}
            nested[f"assembly-{stage}"] = {"type": "cdk:cloud-assembly", "properties": properties}
        write(out, nested)
        return out

    return synthesize


@pytest.fixture
def hub(simulator, cli):
    """A table, and the simulated organization's world."""
    assert cli("create-table").status == 0
    return simulator.world

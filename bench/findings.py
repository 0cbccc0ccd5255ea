"""`python -m bench.findings FOLDER`: what each template would be held for, as an orphan.

Each is deployed alone in a simulated account, where every bucket and queue is empty and idle.
A line gives a template's blocks and reviews, each with the types of the resources that it names.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from chalicelib.model.finding import Severity
from chalicelib.resources.templates.parse import TemplateError, parse_template
from chalicelib.resources.templates.resolve import Resolver
from orgsim.world import HUB_ACCOUNT, Account, World
from tests.support.gateway import DirectGateway
from tests.support.inspection import Site, findings_of
from tests.support.values import stack


def templates_in(folder):
    """Other files, such as an assembly's manifests, are passed over."""
    for file in sorted(folder.rglob("*.json")):
        document = json.loads(file.read_bytes())
        name = str(file.relative_to(folder))
        # The snapshots of CDK's early integration tests list a template for each stack.
        named = {name: document}
        if isinstance(document, list):
            named = {f"{name}[{number}]": each for number, each in enumerate(document)}
        yield from ((n, t) for n, t in named.items() if isinstance(t, dict) and "Resources" in t)


def held_for(template):
    """By code, the types that its findings name."""
    world = World()
    world.add_account(Account(HUB_ACCOUNT, "hub"))
    site = Site(world, DirectGateway(world))
    orphan = site.add("Old", template, absent=_never_made(template))
    found = {}
    for finding in findings_of(site.inspect(orphan)):
        if finding.severity is not Severity.NOTE:
            named = {orphan.resources.get(subject, subject) for subject in finding.subjects}
            found.setdefault(str(finding.code), set()).update(named or [finding.message])
    return {code: sorted(named) for code, named in sorted(found.items())}


def _never_made(template):
    """The resources whose condition is false, given the parameters' defaults."""
    try:
        resolver = Resolver(parse_template(json.dumps(template)), stack("Old"))
        written = resolver.template.resources
        return tuple(name for name in written if resolver.exists(written[name]) is False)
    except TemplateError:
        return ()  # The inspection reports it.


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for JSON templates, to any depth")
    parser.add_argument("--json", action="store_true", help="print {template: {code: [types]}}")
    options = parser.parse_args(arguments)
    results = {name: held_for(template) for name, template in templates_in(options.folder)}
    if not results:
        parser.error(f"{options.folder} holds no JSON template")
    if options.json:
        print(json.dumps(results, indent=1))
        return
    for name, found in results.items():
        said = "; ".join(f"{code}: {', '.join(named)}" for code, named in found.items())
        print(f"{name}\t{said or 'none'}")
    print(f"\n{sum(map(bool, results.values()))} of {len(results)} templates are held")
    causes = Counter(
        (code, each) for found in results.values() for code in found for each in found[code]
    )
    for (code, each), times in causes.most_common():
        print(f"{times:5} {code} {each}")


if __name__ == "__main__":
    main()

from collections.abc import Iterator

from ...model.forecast import Obstacle, Part
from ..obstacles import last_name, naming
from ..providers import words_in
from ..records import Calls, Obstacles, Probe, ResourceType


def _users(call: Calls, part: Part) -> Iterator[Obstacle]:
    reply = call("acm:DescribeCertificate", CertificateArn=part.physical_id)
    own = naming(part)
    words = words_in([[other.physical_id, other.properties] for other in own])
    # The domain of an API or a user pool is served from an account of AWS's own.
    has_domain = any("Domain" in other.type for other in own)
    for user in reply.get("Certificate", {}).get("InUseBy", ()):
        if last_name(user) not in words and not (has_domain and part.stack.account not in user):
            yield Obstacle("user", user)


TYPES = [
    ResourceType(
        "AWS::CertificateManager::Certificate",
        stateless=True,
        obstacles=[
            Obstacles(
                "Load balancers, distributions and domains that use it",
                Probe(_users, ["acm:DescribeCertificate"], ["ResourceNotFoundException"]),
            )
        ],
    ),
]

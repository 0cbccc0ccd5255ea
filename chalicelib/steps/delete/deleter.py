"""The only module that can delete a stack."""

from collections.abc import Sequence

from ...aws.cloud import Cloud
from ...model.stack import key_of

ACT_ROLE = "cdk-janitor-act"


class Deleter:
    """A session of the act role that is good for deleting one stack, and for nothing else."""

    def __init__(self, cloud: Cloud, stack_id: str) -> None:
        self._stack_id = stack_id
        self._stack = key_of(stack_id)
        only = {"Effect": "Allow", "Action": "cloudformation:DeleteStack", "Resource": stack_id}
        policy = {"Version": "2012-10-17", "Statement": [only]}
        self._member = cloud.member(self._stack.account, ACT_ROLE, policy)
        self._member.sign_in()

    def delete(self, token: str, retain: Sequence[str]) -> None:
        # No RoleARN: CloudFormation uses the stack's own service role, so ours needs no rights.
        self._member.at(self._stack.region)(
            "cloudformation:DeleteStack",
            StackName=self._stack_id,
            ClientRequestToken=token,
            **({"RetainResources": list(retain)} if retain else {}),
        )

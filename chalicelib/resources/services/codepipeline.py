from dataclasses import replace

from ...model.stack import Stack
from ..arns import parse_arn, thing_named
from ..records import Calls, Probe, Properties, ResourceType, Things, stateless
from ..templates.parse import mapping
from ..templates.resolve import as_list, known

# By an action's provider: the type that it acts on, and the settings that make up its name.
_ACTS_ON = {
    "CodeBuild": ("AWS::CodeBuild::Project", ("ProjectName",)),
    "CodeDeploy": ("AWS::CodeDeploy::Application", ("ApplicationName",)),
    "CodeDeployToECS": ("AWS::CodeDeploy::Application", ("ApplicationName",)),
    "CodePipeline": ("AWS::CodePipeline::Pipeline", ("PipelineName",)),
    "ECS": ("AWS::ECS::Service", ("ClusterName", "ServiceName")),
}


def _acted_on(properties: Properties, stack: Stack) -> Things:
    for stage in map(mapping, as_list(properties.get("Stages"))):
        for action in map(mapping, as_list(stage.get("Actions"))):
            provider = str(mapping(action.get("ActionTypeId")).get("Provider"))
            kind, keys = _ACTS_ON.get(provider, ("", ()))
            names = [known(mapping(action.get("Configuration")).get(key)) or "" for key in keys]
            if names and all(names):
                role = parse_arn(str(action.get("RoleArn")))
                account = role.account if role else stack.account
                region = known(action.get("Region")) or stack.region
                there = replace(stack, account=account, region=region)
                yield thing_named(kind, "/".join(names), there)


def _exists(call: Calls, name: str) -> bool:
    call("codepipeline:GetPipelineState", name=name)
    return True


TYPES = [
    ResourceType(
        "AWS::CodePipeline::Pipeline",
        stateless=True,
        exists=Probe(
            _exists, ["codepipeline:GetPipelineState"], not_found=["PipelineNotFoundException"]
        ),
        arn="codepipeline:",
        reads=_acted_on,
    ),
    *stateless("CodePipeline", "Webhook"),
]

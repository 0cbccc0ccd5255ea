from ..records import Calls, Probe, ResourceType, stateless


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
    ),
    *stateless("CodePipeline", "Webhook"),
]

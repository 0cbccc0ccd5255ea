from ..records import stateless

TYPES = stateless("CodeDeploy", "Application DeploymentConfig DeploymentGroup")

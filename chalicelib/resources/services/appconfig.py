from ..records import stateless

TYPES = stateless("AppConfig", "Application Deployment DeploymentStrategy Environment")

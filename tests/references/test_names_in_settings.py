"""Names that a staying stack gives in scripts, actions and settings that no schema explains."""

import json

import pytest

from tests.support.inspection import AWAY, EAST, HOME, Site
from tests.support.resources import resource, template

ECS = f"arn:aws:ecs:{EAST}:{HOME}"
POOL = "us-east-1_Ab12Cd34E"


def variables(**values):
    return resource("Lambda::Function", Environment={"Variables": values})


def action(provider, role=None, **settings):
    given = {"ActionTypeId": {"Provider": provider}, "Configuration": settings, "RoleArn": role}
    return resource("CodePipeline::Pipeline", Stages=[{"Actions": [given]}])


def build(spec):
    text = spec if isinstance(spec, str) else json.dumps(spec, indent=2)
    return resource("CodeBuild::Project", Source={"BuildSpec": text})


def boot(script):
    return resource("EC2::LaunchTemplate", LaunchTemplateData={"UserData": {"Fn::Base64": script}})


def connected(**alias):
    services = [{"PortName": "billing", "ClientAliases": [alias]}]
    connect = {"Namespace": "shop.local", "Services": services}
    return resource("ECS::Service", ServiceConnectConfiguration=connect)


def client(**given):
    return resource("Cognito::UserPoolClient", UserPoolId=POOL, **given)


# Each is a resource and its physical id.
PARAMETER = resource("SSM::Parameter", Name="/billing/url"), "/billing/url"
SECRET = resource("SecretsManager::Secret", Name="billing"), "billing"
MACHINE = resource("StepFunctions::StateMachine", StateMachineName="billing"), "billing"
PROJECT = resource("CodeBuild::Project", Name="billing"), "billing"
TASK = resource("ECS::TaskDefinition", Family="billing"), f"{ECS}:task-definition/billing:3"
SERVICE_ID = f"{ECS}:service/shared/billing"
NAMED = [
    (*MACHINE, variables(STATE_MACHINE_NAME="billing")),
    (resource("SageMaker::Endpoint", EndpointName="billing"), "e", variables(Endpoint="billing")),
    (resource("Location::PlaceIndex", IndexName="billing"), "i", variables(PLACE_INDEX="billing")),
    (*TASK, variables(TASK_DEFINITION="billing")),
    (*TASK, resource("ECS::Service", TaskDefinition=f"{ECS}:task-definition/billing")),
    (
        resource("AppConfig::Application", Name="billing"),
        "abc1234",
        variables(PREFETCH="/applications/billing/environments/prod/configurations/flags"),
    ),
    (*PROJECT, action("CodeBuild", ProjectName="billing")),
    (
        resource("CodeDeploy::Application"),
        "billing",
        action("CodeDeploy", ApplicationName="billing"),
    ),
    (
        resource("ECS::Service"),
        SERVICE_ID,
        action("ECS", ClusterName="shared", ServiceName="billing"),
    ),
    (resource("SSM::Document"), "billing", resource("SSM::Association", Name="billing")),
    (*PARAMETER, build({"env": {"parameter-store": {"A": "/other", "URL": "/billing/url"}}})),
    (*PARAMETER, build("env:\n  parameter-store:\n    A: /a\n    URL: /billing/url\nphases:\n")),
    (*SECRET, build({"env": {"secrets-manager": {"TOKEN": "billing:token"}}})),
    (*SECRET, build({"commands": ['aws secretsmanager get-secret-value --secret-id "billing"']})),
    (*PARAMETER, boot("#!/bin/bash\nU=$(aws ssm get-parameter \\\n --name /billing/url)")),
    (resource("DynamoDB::Table"), "billing", boot("aws dynamodb scan --table-name=billing")),
    (connected(DnsName="billing.api"), SERVICE_ID, variables(URL="http://billing.api:80")),
    (connected(Port=80), SERVICE_ID, variables(URL="http://billing.shop.local")),
    (
        resource("Cognito::UserPoolIdentityProvider", UserPoolId=POOL, ProviderName="billing"),
        "billing",
        client(SupportedIdentityProviders=["COGNITO", "billing"]),
    ),
    (
        resource("Cognito::UserPoolResourceServer", UserPoolId=POOL, Identifier="https://billing"),
        "https://billing",
        client(AllowedOAuthScopes=["openid", "https://billing/read"]),
    ),
]
LOOK_ALIKES = [
    (*MACHINE, variables(DEPARTMENT="billing")),
    (*PROJECT, variables(PROJECT_NAME="billing")),
    (*PROJECT, action("CodeBuild", f"arn:aws:iam::{AWAY}:role/r", ProjectName="billing")),
    (*TASK, TASK[0]),
    (*PARAMETER, boot("aws ssm get-parameter --name /billing/url$STAGE")),
    (*PARAMETER, boot("docker run --name /billing/url")),
    (*SECRET, build({"env": {"secrets-manager": {"TOKEN": "other:billing"}}})),
    (connected(DnsName="billing.api"), SERVICE_ID, connected(DnsName="billing.api")),
]


@pytest.fixture
def is_used(world, gateway):
    def judge(owned, physical_id, user):
        site = Site(world, gateway)
        orphan = site.add("Old", template(Owned=owned), physical_ids={"Owned": physical_id})
        site.add("Stays", template(User=user))
        found = site.findings(orphan)
        assert not found.keys() & {"unreadable", "not-checked"}
        return "in-use" in found

    return judge


@pytest.mark.parametrize(("owned", "physical_id", "user"), NAMED)
def test_what_is_named_is_in_use(is_used, owned, physical_id, user):
    assert is_used(owned, physical_id, user)


@pytest.mark.parametrize(("owned", "physical_id", "user"), NAMED)
def test_it_is_not_if_another_is_named(is_used, owned, physical_id, user):
    other = json.loads(json.dumps(user).replace("billing", "shipping"))
    assert not is_used(owned, physical_id, other)


@pytest.mark.parametrize(("owned", "physical_id", "user"), LOOK_ALIKES)
def test_a_look_alike_is_no_use(is_used, owned, physical_id, user):
    assert not is_used(owned, physical_id, user)

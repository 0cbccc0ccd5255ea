"""Asking a resource's own service about it, without reading anything that it holds.

Each function answers or raises AwsError. Only the service's own not-found code means "not there".
"""

from collections.abc import Callable
from typing import Any

from ..aws.gateway import Caller, paged
from ..errors import AwsError
from . import types
from .arns import Arn
from .templates.resolve import as_list, strings

Question = Callable[[Caller, str], Any]

_NOT_FOUND = {
    "cognito-idp": ("ResourceNotFoundException",),
    "dynamodb": ("ResourceNotFoundException",),
    "ec2": ("InvalidInstanceID.NotFound",),
    "ecr": ("RepositoryNotFoundException",),
    "eks": ("ResourceNotFoundException",),
    "elasticloadbalancing": ("LoadBalancerNotFound",),
    "iam": ("NoSuchEntity",),
    "lambda": ("ResourceNotFoundException",),
    "rds": ("DBInstanceNotFound", "DBInstanceNotFoundFault", "DBClusterNotFoundFault"),
    "s3": ("NoSuchBucket",),
    "sns": ("NotFound",),
    "sqs": ("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"),
}
# How CloudFormation names its sessions of a service role.
_CLOUDFORMATION_SESSION = "/AWSCloudFormation"
_MESSAGE_COUNTS = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]


def _table(call: Caller, name: str) -> Any:
    return call("dynamodb:DescribeTable", TableName=name)["Table"].get("DeletionProtectionEnabled")


def _db_instance(call: Caller, name: str) -> Any:
    found = call("rds:DescribeDBInstances", DBInstanceIdentifier=name)["DBInstances"]
    return any(instance.get("DeletionProtection") for instance in found)


def _db_cluster(call: Caller, name: str) -> Any:
    found = call("rds:DescribeDBClusters", DBClusterIdentifier=name)["DBClusters"]
    return any(cluster.get("DeletionProtection") for cluster in found)


def _load_balancer(call: Caller, arn: str) -> Any:
    reply = call("elasticloadbalancing:DescribeLoadBalancerAttributes", LoadBalancerArn=arn)
    return {"Key": "deletion_protection.enabled", "Value": "true"} in reply["Attributes"]


def _instance(call: Caller, name: str) -> Any:
    reply = call(
        "ec2:DescribeInstanceAttribute", InstanceId=name, Attribute="disableApiTermination"
    )
    return reply["DisableApiTermination"]["Value"]


def _user_pool(call: Caller, name: str) -> Any:
    pool = call("cognito-idp:DescribeUserPool", UserPoolId=name)["UserPool"]
    return pool.get("DeletionProtection") == "ACTIVE"


def _kubernetes_cluster(call: Caller, name: str) -> Any:
    return call("eks:DescribeCluster", name=name)["cluster"].get("deletionProtection")


def _scaling_group(call: Caller, name: str) -> Any:
    action = "autoscaling:DescribeAutoScalingGroups"
    groups = paged(call, action, "AutoScalingGroups", AutoScalingGroupNames=[name])
    return any(group.get("DeletionProtection", "none") != "none" for group in groups)


def _log_group(call: Caller, name: str) -> Any:
    params = {"logGroupNamePrefix": name}
    while True:
        reply = call("logs:DescribeLogGroups", **params)
        # Groups come in order of name, so the first is either this one or a longer name.
        for group in reply.get("logGroups", ()):
            return group["logGroupName"] == name and group.get("deletionProtectionEnabled")
        if not reply.get("nextToken"):
            return False
        params["nextToken"] = reply["nextToken"]


def _bucket(call: Caller, name: str) -> Any:
    reply = call("s3:ListBucketVersions", Bucket=name, MaxKeys=1)
    return reply.get("Versions") or reply.get("DeleteMarkers") or reply.get("IsTruncated")


def _repository(call: Caller, name: str) -> Any:
    params: dict[str, Any] = {"repositoryName": name}
    while not (reply := call("ecr:ListImages", **params)).get("imageIds"):
        if not reply.get("nextToken"):
            return False
        params["nextToken"] = reply["nextToken"]
    return True


def _queue(call: Caller, url: str) -> Any:
    reply = call("sqs:GetQueueAttributes", QueueUrl=url, AttributeNames=_MESSAGE_COUNTS)
    # A count that is left out is not known to be zero.
    return any(reply.get("Attributes", {}).get(name) != "0" for name in _MESSAGE_COUNTS)


def _parameter(call: Caller, name: str) -> Any:
    """Its value is in the template, unless someone other than CloudFormation wrote it since."""
    named = [{"Key": "Name", "Option": "Equals", "Values": [name]}]
    found = paged(
        call, "ssm:DescribeParameters", "Parameters", ParameterFilters=named, MaxResults=50
    )
    writers = (each.get("LastModifiedUser", "") for each in found if each.get("Version") != 1)
    return any(not writer.endswith(_CLOUDFORMATION_SESSION) for writer in writers)


PROTECTION: dict[str, Question] = {
    types.DB_CLUSTER: _db_cluster,
    types.DB_INSTANCE: _db_instance,
    types.LOG_GROUP: _log_group,
    "AWS::AutoScaling::AutoScalingGroup": _scaling_group,
    "AWS::Cognito::UserPool": _user_pool,
    "AWS::DocDB::DBCluster": _db_cluster,
    "AWS::DynamoDB::GlobalTable": _table,
    "AWS::DynamoDB::Table": _table,
    "AWS::EC2::Instance": _instance,
    "AWS::EKS::Cluster": _kubernetes_cluster,
    "AWS::ElasticLoadBalancingV2::LoadBalancer": _load_balancer,
    "AWS::Neptune::DBCluster": _db_cluster,
}
CONTENTS: dict[str, Question] = {
    types.BUCKET: _bucket,
    types.PARAMETER: _parameter,
    types.QUEUE: _queue,
    types.REPOSITORY: _repository,
}


def ask(question: Question, call: Caller, physical_id: str) -> bool:
    """A resource that is not there has no protection and no contents."""
    try:
        return bool(question(call, physical_id))
    except AwsError as error:
        if error.code in _NOT_FOUND.get(error.action.partition(":")[0], ()):
            return False
        raise


def exists(call: Caller, arn: Arn, text: str) -> bool:
    """Whether a service role, or a function or topic that serves custom resources, is there.

    A role that CloudFormation cannot assume is as good as gone.
    """

    def look(call: Caller, text: str) -> bool:
        if arn.service == "iam":
            role = call("iam:GetRole", RoleName=arn.resource.rpartition("/")[2])["Role"]
            return _may_trust_cloudformation(role.get("AssumeRolePolicyDocument"))
        if arn.service == "lambda":
            # Unlike GetFunction, this shows neither code nor environment variables.
            call("lambda:GetFunctionConcurrency", FunctionName=arn.thing.name.rpartition(":")[2])
        elif arn.service == "sns":
            call("sns:GetTopicAttributes", TopicArn=text)
        return True

    return ask(look, call, text)


def _may_trust_cloudformation(policy: Any) -> bool:
    """False only when that is sure: no statement allows the service, whatever its conditions."""
    if not isinstance(policy, dict):
        return True
    allowing = (s for s in as_list(policy.get("Statement")) if s.get("Effect") == "Allow")
    principals = strings([statement.get("Principal", "*") for statement in allowing])
    return any(name == "*" or name.startswith("cloudformation.") for _, name in principals)

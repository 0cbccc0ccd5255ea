"""The services that a suspension touches, with their traps. botocore checks every request."""

from collections import defaultdict
from copy import deepcopy
from datetime import timedelta
from functools import cache

import botocore.session
from botocore.validate import validate_parameters

from orgsim.call import AwsError
from tests.support.org import PROD
from tests.support.resources import resource, template

SERVICE = f"arn:aws:ecs:us-east-1:{PROD}:service/main/web"
AUDITING = "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"
ROLE = f"arn:aws:iam::{PROD}:role/invoke"
_FLAGS = ("DynamicScalingInSuspended", "DynamicScalingOutSuspended", "ScheduledScalingSuspended")


def arn(logical_id):
    return {"Fn::GetAtt": [logical_id, "Arn"]}


def function(name, **variables):
    return resource("Lambda::Function", FunctionName=name, Environment={"Variables": variables})


def one_of_each():
    """The arguments for Org.create that match the resources of a new Compute."""
    return {
        "template": template(
            Nightly=resource("Events::Rule", Name="nightly"),
            Audit=resource("Events::Rule", EventBusName="orders"),
            Hourly=resource("Scheduler::Schedule", Name="hourly", GroupName="jobs"),
            Poll=resource("Lambda::EventSourceMapping", FunctionName={"Ref": "Worker"}),
            Worker=function("worker"),
            Capped=function("capped"),
            Web=resource("ECS::Service", Cluster="main"),
        ),
        "physical_ids": {"Audit": "orders|audit", "Poll": "a" * 36, "Web": SERVICE},
    }


@cache
def _operation(action):
    service, name = action.split(":")
    return botocore.session.get_session().get_service_model(service).operation_model(name)


class Compute:
    def __init__(self, world):
        self.world = world
        audit = {"EventPattern": '{"source": ["aws.s3"]}', "Description": "Reads", "RoleArn": ROLE}
        self.rules = {
            ("default", "nightly"): {"State": "ENABLED", "ScheduleExpression": "rate(1 day)"},
            ("orders", "audit"): {"State": AUDITING, **audit},
        }
        self.schedules = {
            ("jobs", "hourly"): {
                "State": "ENABLED",
                "ScheduleExpression": "cron(0 * * * ? *)",
                "ScheduleExpressionTimezone": "Europe/Berlin",
                "FlexibleTimeWindow": {"Mode": "FLEXIBLE", "MaximumWindowInMinutes": 5},
                "Target": {"Arn": SERVICE, "RoleArn": ROLE, "Input": '{"full": true}'},
            }
        }
        self.mappings = {"a" * 36: "Enabled"}
        self.functions = {"worker": None, "capped": 7}
        self.services = {"service/main/web": 3}
        self.scaling = {"service/main/web": dict(zip(_FLAGS, (True, False, False), strict=True))}
        # By metric name and dimension values: (time, value) pairs.
        self.metrics = defaultdict(list)
        self.changes = []
        for actions, role in ((_READS, "read"), (_CHANGES, "suspend")):
            for action, method in actions.items():
                world.on(action, self._handler(method, role))

    @property
    def state(self):
        kinds = ("rules", "schedules", "mappings", "functions", "services", "scaling")
        return deepcopy({kind: getattr(self, kind) for kind in kinds})

    @property
    def is_off(self):
        return (
            {x["State"] for x in (*self.rules.values(), *self.schedules.values())} == {"DISABLED"}
            and set(self.mappings.values()) == {"Disabled"}
            and {*self.functions.values(), *self.services.values()} == {0}
            and all(all(flags.values()) for flags in self.scaling.values())
        )

    def use(self, metric, *names, times=1):
        self.metrics[metric, *names].append((self.world.now(), times))

    def _handler(self, method, role):
        def handle(call):
            validate_parameters(call.params, _operation(call.action).input_shape)
            assert call.role.endswith(f"/cdk-janitor-{role}")
            try:
                reply = method(self, **call.params)
            except KeyError as error:
                raise AwsError("ResourceNotFoundException", f"{error} does not exist") from error
            if role == "suspend":
                self.changes.append(call.action.partition(":")[2])
            return deepcopy(reply or {})

        return handle


def _replace(things, key, value):
    if key not in things:
        raise KeyError(key)
    things[key] = value


def _rule(compute, p):
    return compute.rules[p["EventBusName"], p["Name"]]


def _get_schedule(compute, **p):
    extras = {"Arn": SERVICE, "CreationDate": compute.world.now(), "ResponseMetadata": {}}
    return compute.schedules[p["GroupName"], p["Name"]] | p | extras


def _update_schedule(compute, **p):
    _replace(compute.schedules, (p.pop("GroupName", "default"), p.pop("Name")), p)


def _put_rule(compute, **p):
    compute.rules[p.pop("EventBusName", "default"), p.pop("Name")] = p


def _get_concurrency(compute, **p):
    limit = compute.functions[p["FunctionName"]]
    return {} if limit is None else {"ReservedConcurrentExecutions": limit}


def _describe_services(compute, **p):
    desired = compute.services.get(f"service/{p['cluster']}/{p['services'][0]}")
    if desired is None:
        return {"services": [], "failures": [{"reason": "MISSING"}]}
    return {"services": [{"status": "ACTIVE", "desiredCount": desired}]}


def _update_service(compute, **p):
    """Auto scaling that is not held at once brings a service back to its minimum of one."""
    name = f"service/{p['cluster']}/{p['service']}"
    least = 0 if all(compute.scaling.get(name, {}).values()) else 1
    _replace(compute.services, name, max(least, p["desiredCount"]))


def _register_target(compute, **p):
    """So does any update of its target, held or not."""
    name = p["ResourceId"]
    compute.scaling[name] |= p["SuspendedState"]
    compute.services[name] = max(1, compute.services[name])


def _describe_targets(compute, **p):
    found = [compute.scaling[name] for name in p["ResourceIds"] if name in compute.scaling]
    return {"ScalableTargets": [{"SuspendedState": flags} for flags in found]}


def _metric_data(compute, **p):
    def result(query):
        metric = query["MetricStat"]["Metric"]
        points = compute.metrics[metric["MetricName"], *(d["Value"] for d in metric["Dimensions"])]
        # CloudWatch counts its periods from the start of the window.
        start, period = p["StartTime"], timedelta(seconds=query["MetricStat"]["Period"])
        sums = defaultdict(float)
        for at, value in points:
            if start <= at < p["EndTime"]:
                sums[at - (at - start) % period] += value
        series = {"Timestamps": list(sums), "Values": list(sums.values())}
        return {"Id": query["Id"], "StatusCode": "Complete", **series}

    assert len(p["MetricDataQueries"]) <= 500
    return {"MetricDataResults": [result(query) for query in p["MetricDataQueries"]]}


_READS = {
    "application-autoscaling:DescribeScalableTargets": _describe_targets,
    "cloudwatch:GetMetricData": _metric_data,
    "ecs:DescribeServices": _describe_services,
    "events:DescribeRule": lambda c, **p: _rule(c, p),
    "lambda:GetEventSourceMapping": lambda c, **p: {"State": c.mappings[p["UUID"]]},
    "lambda:GetFunctionConcurrency": _get_concurrency,
    "scheduler:GetSchedule": _get_schedule,
}
_CHANGES = {
    "application-autoscaling:RegisterScalableTarget": _register_target,
    "ecs:UpdateService": _update_service,
    "events:DisableRule": lambda c, **p: _rule(c, p).update(State="DISABLED"),
    "events:EnableRule": lambda c, **p: _rule(c, p).update(State="ENABLED"),
    "events:PutRule": _put_rule,
    "lambda:DeleteFunctionConcurrency": lambda c, **p: _replace(
        c.functions, p["FunctionName"], None
    ),
    "lambda:PutFunctionConcurrency": lambda c, **p: _replace(
        c.functions, p["FunctionName"], p["ReservedConcurrentExecutions"]
    ),
    "lambda:UpdateEventSourceMapping": lambda c, **p: _replace(
        c.mappings, p["UUID"], "Enabled" if p["Enabled"] else "Disabled"
    ),
    "scheduler:UpdateSchedule": _update_schedule,
}

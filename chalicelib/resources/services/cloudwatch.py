from ..records import ResourceType, Setting, stateless

TYPES = [
    ResourceType("AWS::CloudWatch::Alarm", stateless=True),
    ResourceType(
        "AWS::CloudWatch::Dashboard",
        stateless=True,
        settings=[Setting("dashboard", ("DashboardName",), regional=False)],
    ),
    *stateless("CloudWatch", "AnomalyDetector CompositeAlarm InsightRule MetricStream"),
]

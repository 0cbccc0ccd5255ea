"""What CloudTrail shows of the CDK CLI's work."""

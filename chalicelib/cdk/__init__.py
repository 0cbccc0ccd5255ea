"""The CDK's side: its assemblies, settings and command."""

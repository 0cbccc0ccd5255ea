"""CDK cloud assemblies on disk."""

from .contents import Assembly, AssemblyStack
from .reader import read_assembly, read_partly

__all__ = ["Assembly", "AssemblyStack", "read_assembly", "read_partly"]

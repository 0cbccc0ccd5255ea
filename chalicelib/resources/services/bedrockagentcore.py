from ..records import front_doors

TYPES = front_doors("BedrockAgentCore", "Gateway Runtime")

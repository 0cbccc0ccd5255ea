from ..records import ResourceType, Serving

TYPES = [ResourceType("AWS::NeptuneGraph::PrivateGraphEndpoint", serves=Serving("GraphIdentifier"))]

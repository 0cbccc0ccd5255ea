from ..records import ResourceType, Serving

TYPES = [ResourceType("AWS::LakeFormation::Resource", serves=Serving("ResourceArn"))]

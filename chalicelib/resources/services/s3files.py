from ..records import ResourceType, Serving

TYPES = [ResourceType("AWS::S3Files::MountTarget", serves=Serving("FileSystemId"))]

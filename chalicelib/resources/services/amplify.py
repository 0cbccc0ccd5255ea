from ..records import ResourceType

TYPES = [
    ResourceType("AWS::Amplify::App", front_door=lambda _: True),
]

from ..records import stateless

TYPES = stateless("ApplicationAutoScaling", "ScalableTarget ScalingPolicy")

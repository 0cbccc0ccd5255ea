from ..records import front_doors

TYPES = front_doors("Lightsail", "Distribution LoadBalancer")

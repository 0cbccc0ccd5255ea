from ..records import front_doors

TYPES = front_doors("Location", "Map PlaceIndex RouteCalculator")

from ..records import stateless

TYPES = stateless("CodeStarNotifications", "NotificationRule")

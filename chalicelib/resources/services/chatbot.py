from ..records import stateless

TYPES = stateless("Chatbot", "SlackChannelConfiguration")

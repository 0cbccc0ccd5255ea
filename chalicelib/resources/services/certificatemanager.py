from ..records import stateless

TYPES = stateless("CertificateManager", "Certificate")

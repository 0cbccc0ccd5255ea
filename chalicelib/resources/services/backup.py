from ..records import stateless

TYPES = stateless("Backup", "BackupPlan BackupSelection")

"""The day to which a complaint belongs."""

from datetime import timedelta, timezone

INDIA = timezone(timedelta(hours=5, minutes=30), "IST")

"""Every table, the same on Postgres and SQLite. The database is thali's only state."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Computed,
    Date,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)
from sqlalchemy.dialects.postgresql import TSVECTOR


class Moment(TypeDecorator[datetime]):
    """A time in UTC, also on SQLite, which stores no zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and self._in_utc(value)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and self._in_utc(value)

    @staticmethod
    def _in_utc(value: datetime) -> datetime:
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


# SQLite numbers rows by itself only for a plain INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ck": "%(table_name)s_%(constraint_name)s_ck",
    }
)


def _complaint_key(*, primary_key: bool = False) -> Column[int]:
    return Column(
        "complaint_key",
        BigInteger,
        ForeignKey("complaints.key"),
        primary_key=primary_key,
        nullable=False,
    )


def _partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, postgresql_where=text(where), sqlite_where=text(where))


# The officers' queue has a section for each band: 0 critical, 1 urgent, 2 high, 3 unscored,
# 4 medium, 5 low, 6 closed. A label outranks the model, unless the case has since got worse.
_BAND = (
    "CASE WHEN erased THEN NULL WHEN progress = 'closed' THEN 6 "
    "WHEN label = 'critical' OR (label IS NULL AND severity = 3) THEN 0 "
    "WHEN CASE WHEN label IS NULL THEN urgent ELSE progress = 'returned' END THEN 1 "
    "WHEN label = 'high' THEN 2 WHEN label = 'medium' THEN 4 WHEN label = 'low' THEN 5 "
    "WHEN severity = 2 THEN 2 WHEN severity = 1 THEN 4 WHEN severity = 0 THEN 5 ELSE 3 END"
)
_QUEUE_ORDER = ("band", "received_at", "key")
AWAITS_REVIEW = "needs_review AND label IS NULL"
ALARMING = "(level >= 2 OR missed_days > 0)"

complaints = Table(
    "complaints",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("sender", Text, nullable=False),
    Column("received_at", Moment, nullable=False),
    Column("text", Text),
    Column("metadata", JSON, nullable=False),
    # Copied from the metadata, case folded, for keys' scopes and for filters.
    Column("state", Text),
    Column("district", Text),
    Column("school_id", Text),
    Column("kitchen_id", Text),
    Column("urgent", Boolean, nullable=False),
    # Counts changes of the inputs; `scored_version` is the count that was last scored.
    Column("version", Integer, nullable=False, server_default="1"),
    Column("scored_version", Integer, nullable=False, server_default="0"),
    # Of the newest result. Severities are ranks, 0 to 3.
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("severity", SmallInteger),
    Column("needs_review", Boolean),
    Column("reach", SmallInteger, nullable=False, server_default="0"),
    Column("label", Text),
    Column("label_note", Text),
    # The active model, and the level that it gave, at the time of the label.
    Column("judged_model", Text),
    Column("judged_severity", SmallInteger),
    # The officers' progress, and the severity and urgency at the time of their last action.
    Column("progress", Text, nullable=False, server_default="new"),
    Column("handled_severity", SmallInteger),
    Column("handled_urgent", Boolean),
    Column("erased", Boolean, nullable=False, server_default=false()),
    Column("band", SmallInteger, Computed(_BAND, persisted=True)),
    CheckConstraint("NOT erased OR (text IS NULL AND label_note IS NULL)", name="tombstone"),
    _partial_index("complaints_by_district", "district", "key", where="district IS NOT NULL"),
    _partial_index("complaints_by_school", "school_id", "key", where="school_id IS NOT NULL"),
    _partial_index("complaints_by_kitchen", "kitchen_id", "key", where="kitchen_id IS NOT NULL"),
    Index("complaints_queue", *_QUEUE_ORDER),
    _partial_index("complaints_state_queue", "state", *_QUEUE_ORDER, where="state IS NOT NULL"),
    _partial_index("complaints_review_queue", *_QUEUE_ORDER, where=AWAITS_REVIEW),
    _partial_index(
        "complaints_judged",
        *("judged_model", "judged_severity", "label", "state", "district"),
        where="judged_model IS NOT NULL",
    ),
)

# Derived from a complaint at each revision, for search, incidents and the tallies.
cases = Table(
    "cases",
    metadata,
    _complaint_key(primary_key=True),
    Column("version", Integer, nullable=False),
    Column("day", Date, nullable=False),
    Column("state", Text),
    Column("district", Text),
    Column("school_id", Text),
    Column("kitchen_id", Text),
    Column("level", SmallInteger),  # the label's rank, else the model's
    Column("missed_days", SmallInteger, nullable=False),
    # Hashes of the words and of the first photo: forwarded copies share one or both.
    Column("report", Text),
    Column("photo", Text),
    Column("words", Text().with_variant(TSVECTOR, "postgresql"), nullable=False),
    # SQLite has no such index and scans the table, so there the index is kept empty.
    Index("cases_by_word", "words", postgresql_using="gin", sqlite_where=text("0")),
    _partial_index("cases_alarming", "day", where=ALARMING),
    _partial_index("cases_alarming_by_state", "state", "day", where=ALARMING),
    _partial_index("cases_alarming_by_district", "district", "day", where=ALARMING),
    _partial_index("cases_missed", "school_id", "day", where="missed_days > 0"),
    _partial_index(
        "cases_served",
        "kitchen_id",
        "school_id",
        "state",
        "district",
        where="kitchen_id IS NOT NULL",
    ),
)

# Cases counted by level. A place that is not known is "".
tallies = Table(
    "tallies",
    metadata,
    Column("day", Date, primary_key=True),
    Column("state", Text, primary_key=True),
    Column("district", Text, primary_key=True),
    *(
        Column(level, Integer, nullable=False)
        for level in ("unscored", "low", "medium", "high", "critical")
    ),
)

notes = Table(
    "notes",
    metadata,
    Column("key", Serial, primary_key=True),
    _complaint_key(),
    Column("at", Moment, nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index("notes_by_complaint", "complaint_key"),
)

# One row for each part that was received, and one for fusing them.
jobs = Table(
    "jobs",
    metadata,
    _complaint_key(primary_key=True),
    Column("pool", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("priority", SmallInteger, nullable=False),
    Column("queued_at", Moment, nullable=False),
    # Claimable from this time on: it is a fusion's deadline, and the end of a lease.
    Column("due_at", Moment, nullable=False),
    Column("token", Text),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("error", Text),
    CheckConstraint("state IN ('pending', 'done', 'failed')", name="state"),
    CheckConstraint("token IS NULL OR state = 'pending'", name="only_pending_is_leased"),
    CheckConstraint("state <> 'failed' OR error IS NOT NULL", name="failure_has_a_cause"),
    _partial_index("jobs_pending", "priority", "pool", "due_at", where="state = 'pending'"),
    _partial_index("jobs_failed", "complaint_key", where="state = 'failed'"),
)

photos = Table(
    "photos",
    metadata,
    _complaint_key(primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("stored", Boolean, nullable=False),
    # The photo was replaced. Its row stays, so that sending it again counts as a repeat.
    Column("withdrawn", Boolean, nullable=False),
    Column("error", Text),
    Column("fields", JSON),
)

# The default photo store.
photo_files = Table(
    "photo_files",
    metadata,
    _complaint_key(primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

vectors = Table(
    "vectors",
    metadata,
    _complaint_key(primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("modality", Text, nullable=False),
    Column("width", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),  # little-endian float16 rows
    Column("spans", JSON, nullable=False),
    Column("signature", LargeBinary, nullable=False),  # for finding similar complaints
    # A hash of the metadata, if this is an image encoder that read it too.
    Column("metadata_mark", Text),
    # The part has grown since it was embedded, so these vectors cover only some of it.
    Column("partial", Boolean, nullable=False),
)

results = Table(
    "results",
    metadata,
    Column("position", Serial, primary_key=True, autoincrement=False),
    _complaint_key(),
    Column("revision", Integer, nullable=False),
    # The gravest `min_severity` that this or an earlier revision matches.
    Column("reach", SmallInteger, nullable=False),
    Column("document", Text, nullable=False),
    UniqueConstraint("complaint_key", "revision"),
)

feed = Table(
    "feed",
    metadata,
    Column("id", SmallInteger, primary_key=True, autoincrement=False),
    Column("head", BigInteger, nullable=False),
    CheckConstraint("id = 1", name="one_row"),
)

edits = Table(
    "edits",
    metadata,
    Column("key", Serial, primary_key=True),
    _complaint_key(),
    Column("field", Text, nullable=False),
    Column("old_value", Text, nullable=False),  # JSON
    Column("replaced_at", Moment, nullable=False),
    Index("edits_by_complaint", "complaint_key"),
)

# Who did what. It holds nothing of a complaint's content, so it outlives erasure.
audit = Table(
    "audit",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Text),
    Index("audit_by_subject", "subject"),
)

keys = Table(
    "keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("state", Text),
    Column("district", Text),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)

# The console's sessions and sign-in links, by the hash of their tokens.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key_digest", Text, ForeignKey("keys.digest"), nullable=False),
    Column("expires_at", Moment, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("spec", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
)

# In chunks, because a user's own encoder can outgrow what one value may hold.
model_files = Table(
    "model_files",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("chunk", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

deployment = Table(
    "deployment",
    metadata,
    Column("id", SmallInteger, primary_key=True, autoincrement=False),
    Column("model", Text, ForeignKey("models.name"), nullable=False),
    # Workers preload this model beside the active one, so that switching causes no pause.
    Column("next_model", Text, ForeignKey("models.name")),
    # Complaints with a greater key are yet to be queued for the active model; null when none are.
    Column("rescored_to", BigInteger),
    CheckConstraint("id = 1", name="one_row"),
)

# A stack of the models that were active before. `rollback` takes the last one.
earlier_models = Table(
    "earlier_models",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("model", Text, ForeignKey("models.name"), nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("pool", Text, nullable=False),
    Column("device", Text, nullable=False),
    Column("seen_at", Moment, nullable=False),
    Column("report", JSON),  # what the worker says of itself
)

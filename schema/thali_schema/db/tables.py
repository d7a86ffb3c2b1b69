"""Every table, the same on Postgres and SQLite. The database is thali's only state."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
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


_QUEUE_ORDER = ("band", "progress", "waiting_since", "key", "received_at")
AWAITS_REVIEW = "needs_review AND (label IS NULL OR label_outdated)"
OPEN_AND_UNPLACED = "unplaced IS NOT NULL AND progress <> 'closed'"

complaints = Table(
    "complaints",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("sender", Text, nullable=False),
    # The place of the key that first sent it. It stands in for one that the metadata lacks.
    Column("sender_state", Text),
    Column("sender_district", Text),
    Column("sender_block", Text),
    Column("received_at", Moment, nullable=False),
    Column("reported_at", Moment),  # null unless it was reported before it was received
    Column("is_backfill", Boolean, nullable=False, server_default=false()),
    # It was reported long before it was received, and no news of it has come since.
    Column("is_archive", Boolean, nullable=False, server_default=false()),
    Column("text", Text),
    # The words of its messages and voice notes, as the model reads them. Null if it has none.
    Column("further_text", Text),
    Column("metadata", JSON, nullable=False),
    Column("size", Integer, nullable=False, server_default="0"),  # characters, old values too
    Column("place", JSON(none_as_null=True)),  # as it was resolved, and is shown
    Column("unplaced", Text),  # why its district is in doubt
    Column("chosen_place", JSON(none_as_null=True)),  # by an officer
    # Copied from the place, case folded, for keys' scopes and for filters.
    Column("state", Text),
    Column("district", Text),
    Column("block", Text),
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
    # Of its violations: their names, parted by spaces; the days without a meal that they tell of;
    # and a `Sign`. Only `thali.triage.violations` changes these.
    Column("categories", Text, nullable=False, server_default=""),
    Column("missed_days", SmallInteger, nullable=False, server_default="0"),
    Column("outbreak_sign", SmallInteger, nullable=False, server_default="2"),
    Column("label", Text),
    Column("label_note", Text),
    # The active model, and the level that it gave, at the time of the label.
    Column("judged_model", Text),
    Column("judged_severity", SmallInteger),
    Column("label_version", Integer),  # the `version` that was labelled
    Column("erased", Boolean, nullable=False, server_default=false()),
    # The case. Only `thali.triage.case_rule` changes these, and it explains them.
    Column("case_version", Integer, nullable=False, server_default="1"),
    Column("progress", Text, nullable=False, server_default="new"),
    Column("level", SmallInteger),
    Column("band", SmallInteger),
    Column("waiting_since", Moment),
    Column("reopened", Boolean, nullable=False, server_default=false()),
    Column("owner", Text),
    Column("acknowledged_at", Moment),
    Column("outcome", Text),
    Column("handled_severity", SmallInteger),
    Column("label_outdated", Boolean, nullable=False, server_default=false()),
    Column("earlier_severity", SmallInteger),
    Column("resume_progress", Text),
    Column("resume_since", Moment),
    Column("only_words_unread", Boolean, nullable=False, server_default=false()),
    Column("quiet_changes", Integer, nullable=False, server_default="0"),
    CheckConstraint("NOT erased OR (text IS NULL AND label_note IS NULL)", name="tombstone"),
    _partial_index("complaints_by_district", "district", "key", where="district IS NOT NULL"),
    _partial_index("complaints_by_school", "school_id", "key", where="school_id IS NOT NULL"),
    _partial_index("complaints_by_kitchen", "kitchen_id", "key", where="kitchen_id IS NOT NULL"),
    Index("complaints_by_report", text("coalesce(reported_at, received_at)")),
    Index("complaints_queue", *_QUEUE_ORDER),
    _partial_index("complaints_state_queue", "state", *_QUEUE_ORDER, where="state IS NOT NULL"),
    _partial_index("complaints_review_queue", *_QUEUE_ORDER, where=AWAITS_REVIEW),
    _partial_index("complaints_unplaced", "state", "district", where=OPEN_AND_UNPLACED),
    _partial_index(
        "complaints_judged",
        *("judged_model", "judged_severity", "label", "state", "district"),
        where="judged_model IS NOT NULL",
    ),
)

# What search, plots and the look-up of kitchens need of a complaint that has a revision.
summaries = Table(
    "summaries",
    metadata,
    _complaint_key(primary_key=True),
    Column("version", Integer, nullable=False),
    Column("day", Date, nullable=False),
    Column("state", Text),
    Column("district", Text),
    Column("block", Text),
    Column("school_id", Text),
    Column("school_name", Text),
    Column("kitchen_id", Text),  # the one that the complaint itself names
    Column("named_on", Date, nullable=False),  # when its school had that kitchen
    Column("level", SmallInteger),
    Column("shelf", Text, nullable=False),  # its band and progress, as one of the words
    Column("words", Text().with_variant(TSVECTOR, "postgresql"), nullable=False),
    # SQLite has no such index and scans the table, so there the index is kept empty.
    Index("summaries_by_word", "words", postgresql_using="gin", sqlite_where=text("0")),
    _partial_index("summaries_by_school", "school_id", where="kitchen_id IS NOT NULL"),
    _partial_index("summaries_by_kitchen", "kitchen_id", where="kitchen_id IS NOT NULL"),
)

# A row for each of a complaint's `categories`, with a copy of its place in the queue. Lists are
# read along these indexes, so a rare category is found as quickly as a common one.
complaint_categories = Table(
    "complaint_categories",
    metadata,
    _complaint_key(primary_key=True),
    Column("category", Text, primary_key=True),
    Column("band", SmallInteger, nullable=False),
    Column("progress", Text, nullable=False),
    Column("waiting_since", Moment, nullable=False),
    Index("categories_by_arrival", "category", "complaint_key"),
    Index("categories_queue", "category", "band", "progress", "waiting_since", "complaint_key"),
)

# Reports that belong together. They are an incident once they have met its rule.
incidents = Table(
    "incidents",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("merged_into", BigInteger),
    Column("version", Integer, nullable=False),
    Column("meets_rule", Boolean, nullable=False),
    Column("severity", SmallInteger, nullable=False),
    Column("reports", Integer, nullable=False),
    Column("days_without_meal", Integer),
    Column("first_day", Date, nullable=False),
    Column("last_day", Date, nullable=False),
    _partial_index("incidents_merged", "merged_into", where="merged_into IS NOT NULL"),
)


def _incident_key(name: str = "incident_key", **options: Any) -> Column[int]:
    return Column(name, BigInteger, ForeignKey("incidents.key"), **options)


# Each block handles its own share of an incident. A place that is not known is "".
incident_shares = Table(
    "incident_shares",
    metadata,
    _incident_key(primary_key=True),
    Column("state", Text, primary_key=True),
    Column("district", Text, primary_key=True),
    Column("block", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("progress", Text, nullable=False),
    Column("reopened", Boolean, nullable=False),
    Column("owner", Text),
    Column("outcome", Text),
    Column("closed_at", Moment),
    Column("complaints", Integer, nullable=False),
    Column("open_complaints", Integer, nullable=False),
    # Its place in the list, highest and latest first. With no urgency it is not listed.
    Column("urgency", SmallInteger),
    Column("news_at", Moment, nullable=False),
    Index("incident_shares_order", "urgency", "news_at", "incident_key"),
    Index("incident_shares_by_district", "district"),
    Index("incident_shares_by_state", "state"),
)

incident_actions = Table(
    "incident_actions",
    metadata,
    Column("key", Serial, primary_key=True),
    _incident_key(nullable=False),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("seen", Integer),
    Column("note", Text),
    Column("outcome", Text),
    # The scope of the actor's key: other places do not see the action.
    Column("state", Text),
    Column("district", Text),
    Column("block", Text),
    Index("incident_actions_by_incident", "incident_key"),
)

# The complaints that are or were grave, or told of missed meals. `Report` explains the columns.
incident_reports = Table(
    "incident_reports",
    metadata,
    _complaint_key(primary_key=True),
    Column("version", Integer, nullable=False),
    Column("day", Date, nullable=False),
    Column("state", Text),
    Column("district", Text),
    Column("block", Text),
    Column("is_placed", Boolean, nullable=False),
    Column("school_id", Text),
    Column("school_name", Text),
    Column("village", Text),
    Column("name_key", Text),
    Column("named_kitchen", Text),
    Column("listed_kitchen", Text),
    Column("level", SmallInteger, nullable=False),
    Column("sign", SmallInteger, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("missed_days", SmallInteger, nullable=False),
    Column("missed_from", Date),
    Column("children_ill", Integer),
    Column("photo_hashes", Text, nullable=False),
    Column("spot", Text),
    Column("kitchen_id", Text),
    Column("original", Text, nullable=False),
    _incident_key("outbreak_key"),
    _incident_key("no_meals_key"),
    _partial_index("reports_by_school", "school_id", "day", where="school_id IS NOT NULL"),
    _partial_index("reports_by_name", "name_key", "day", where="name_key IS NOT NULL"),
    _partial_index("reports_by_kitchen", "kitchen_id", "day", where="kitchen_id IS NOT NULL"),
    _partial_index("reports_by_outbreak", "outbreak_key", where="outbreak_key IS NOT NULL"),
    _partial_index("reports_by_no_meals", "no_meals_key", where="no_meals_key IS NOT NULL"),
)


def _counts_by_level() -> list[Column[int]]:
    levels = ("unscored", "low", "medium", "high", "critical")
    return [Column(level, Integer, nullable=False) for level in levels]


# Summaries counted by level. A place that is not known is "". A `_name` is as it is shown.
tallies = Table(
    "tallies",
    metadata,
    Column("day", Date, primary_key=True),
    Column("state", Text, primary_key=True),
    Column("district", Text, primary_key=True),
    *_counts_by_level(),
    Column("state_name", Text),
    Column("district_name", Text),
)

# Those with a block, once more. They are apart so that a state's plots read no more rows.
block_tallies = Table(
    "block_tallies",
    metadata,
    Column("district", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("state", Text, primary_key=True),
    Column("block", Text, primary_key=True),
    *_counts_by_level(),
    Column("block_name", Text),
)

notes = Table(
    "notes",
    metadata,
    Column("key", Serial, primary_key=True),
    _complaint_key(),
    Column("at", Moment, nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("audit_key", BigInteger),  # the action that it came with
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
    Column("flow", Text, nullable=False, server_default=""),  # the flows of a priority take turns
    Column("work", Integer, nullable=False, server_default="1"),  # 1 for a part of the usual size
    Column("token", Text),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("error", Text),
    CheckConstraint("state IN ('pending', 'done', 'failed')", name="state"),
    CheckConstraint("token IS NULL OR state = 'pending'", name="only_pending_is_leased"),
    CheckConstraint("state <> 'failed' OR error IS NOT NULL", name="failure_has_a_cause"),
    _partial_index("jobs_pending", "priority", "pool", "due_at", where="state = 'pending'"),
    _partial_index("jobs_by_flow", "priority", "pool", "flow", "due_at", where="state = 'pending'"),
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

# Written or spoken. `MessageRow` explains the columns.
messages = Table(
    "messages",
    metadata,
    _complaint_key(primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("section", Integer, nullable=False),
    Column("at", Moment, nullable=False),
    Column("own_id", Text),
    Column("text", Text),
    Column("digest", Text),
    Column("stored", Boolean, nullable=False),
    Column("withdrawn", Boolean, nullable=False),
    Column("error", Text),
    Column("seconds", Float),
    Column("language", Text),
    Column("is_doubtful", Boolean, nullable=False),
)

# The default store of photos and voice notes.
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
    Column("cues", LargeBinary),  # each window's strongest token for each tag; see `Cues`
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

# The places that a complaint was moved out of, whose pollers must hear of that and of its erasure.
moves = Table(
    "moves",
    metadata,
    Column("key", Serial, primary_key=True),
    _complaint_key(),
    Column("revision", Integer, nullable=False),  # the first one after the move
    Column("state", Text),
    Column("district", Text),
    Column("block", Text),
    Index("moves_by_complaint", "complaint_key"),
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
    Column("block", Text),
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
    # After a migration, complaints with a greater key are yet to be summarised anew.
    Column("summarised_to", BigInteger),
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

# Sorted by bytes on Postgres too, so that all that starts alike is one range of an index.
_Sortable = Text().with_variant(Text(collation="C"), "postgresql")

# The school list. A `_key` column is the folded name, and empty where that is not known.
schools = Table(
    "schools",
    metadata,
    Column("id", _Sortable, primary_key=True),
    Column("name", Text),
    Column("village", Text),
    Column("block", Text),
    Column("district", Text),
    Column("state", Text),
    Column("kitchen_id", Text),
    Column("school_type", Text),
    Column("state_key", Text, nullable=False),
    Column("district_key", Text, nullable=False),
    Column("block_key", Text, nullable=False),
    Column("kitchen_key", Text, nullable=False),
    Index("schools_by_place", "district_key", "state_key", "block_key"),
    Index("schools_by_kitchen", "kitchen_key"),
)

# Finds schools by the sound of their names and villages. All of it is derived from `schools`.
school_terms = Table(
    "school_terms",
    metadata,
    Column("school_id", _Sortable, primary_key=True),
    Column("term", _Sortable, primary_key=True),
    Column("state_key", Text, nullable=False),
    Column("district_key", Text, nullable=False),
    Column("block_key", Text, nullable=False),
    Index("school_terms_by_term", "term", "district_key", "state_key", "block_key", "school_id"),
    sqlite_with_rowid=False,
)

# The person behind a WhatsApp complaint, and what she has been told. `Chat` explains the columns.
chats = Table(
    "chats",
    metadata,
    _complaint_key(primary_key=True),
    Column("phone", Text),
    Column("user_id", Text),
    Column("number_id", Text),
    Column("first_at", Moment, nullable=False),
    Column("last_at", Moment, nullable=False),
    Column("open_until", Moment, nullable=False),
    Column("photos", Integer, nullable=False),
    Column("voice_notes", Integer, nullable=False),
    Column("has_unread_kind", Boolean, nullable=False),
    Column("remembered", JSON, nullable=False),
    Column("place", JSON, nullable=False),
    Column("told", SmallInteger, nullable=False),
    Column("told_at", Moment),
    Column("due_at", Moment),
    Column("leased_until", Moment),
    Column("attempts", Integer, nullable=False),
    Column("fault", Text),
    Index("chats_by_phone", "phone"),
    Index("chats_by_user", "user_id"),
    Index("chats_by_last_message", "last_at"),
    _partial_index("chats_due", "due_at", where="due_at IS NOT NULL"),
)

# Photos and voice notes that a channel has yet to hand over. `Download` explains the columns.
downloads = Table(
    "downloads",
    metadata,
    Column("key", Serial, primary_key=True),
    _complaint_key(),
    Column("channel", Text, nullable=False),
    Column("is_sound", Boolean, nullable=False),
    Column("source", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Column("queued_at", Moment, nullable=False),
    Column("due_at", Moment, nullable=False),
    Column("leased_until", Moment),
    Column("attempts", Integer, nullable=False),
    Column("fault", Text),
    Index("downloads_by_complaint", "complaint_key"),
)

# Hashes of the IDs that channels have delivered. They outlive erasure, so nothing comes back.
deliveries = Table("deliveries", metadata, Column("digest", Text, primary_key=True))

# Who is told of what. `Rule` explains the columns. One process at a time delivers for a rule.
alert_rules = Table(
    "alert_rules",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("name", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("secret", Text),
    Column("least", SmallInteger, nullable=False),
    Column("state", Text),
    Column("district", Text),
    Column("block", Text),
    Column("after_seconds", Integer, nullable=False),
    Column("language", Text, nullable=False),
    Column("due_at", Moment, nullable=False),
    Column("leased_until", Moment),
    Column("attempts", BigInteger, nullable=False),
    Column("fault", Text),
    Index("alert_rules_by_name", "name", unique=True),
)

# One for each rule and event. `Alert` explains the columns. They outlive their rule, for the trail.
alerts = Table(
    "alerts",
    metadata,
    Column("key", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("rule_key", BigInteger),
    Column("rule_name", Text, nullable=False),
    Column("complaint_key", BigInteger),
    Column("incident_key", BigInteger),
    Column("kind", Text, nullable=False),
    Column("level", SmallInteger),
    Column("priority", SmallInteger, nullable=False),
    Column("raised_at", Moment, nullable=False),
    Column("due_at", Moment),
    Column("ended_at", Moment),
    Column("attempts", Integer, nullable=False),
    Column("tried_at", Moment),
    Column("outcome", Text),
    Column("fault", Text),
    _partial_index("alerts_due", "due_at", "rule_key", where="due_at IS NOT NULL"),
    _partial_index("alerts_by_complaint", "complaint_key", where="complaint_key IS NOT NULL"),
    _partial_index("alerts_by_incident", "incident_key", where="incident_key IS NOT NULL"),
    _partial_index("alerts_tried", "rule_key", "tried_at", where="tried_at IS NOT NULL"),
)

# Urgent words and voice notes that raise an alert unless they are read in time.
unread_timers = Table(
    "unread_timers",
    metadata,
    _complaint_key(primary_key=True),
    Column("pool", Text, primary_key=True),
    Column("due_at", Moment, nullable=False),
    Index("unread_timers_due", "due_at"),
)

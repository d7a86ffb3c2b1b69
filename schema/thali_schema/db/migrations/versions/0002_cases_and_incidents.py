"""Cases and places get their own columns, incidents become records, and jobs get a flow and a size.

What is derived (levels, places, summaries, tallies, incidents) is left empty here. `thali migrate`
goes on to derive it by this release's rules, from `deployment.summarised_to`.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "0002"
down_revision = "0001"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_MOMENT = sa.DateTime(timezone=True)
_QUEUE_ORDER = ("band", "progress", "waiting_since", "key", "received_at")
_EDIT = "'edit'"
_HANDLED = "'acknowledge', 'close', 'label'"


def _last(column: str, actions: str) -> str:
    return (
        f"(SELECT a.{column} FROM audit a WHERE a.subject = complaints.id "
        f"AND a.action IN ({actions}) ORDER BY a.key DESC LIMIT 1)"
    )


def _news_after(actions: str) -> str:
    """Parts that were added left no entry in the audit trail, but a newer result."""
    edited = f"{_last('key', _EDIT)} > {_last('key', actions)}"
    added = f":scored_at > {_last('at', actions)}"
    harmful = f"(severity > 0 OR needs_review) AND ({edited} OR {added})"
    return f"(version > 1 AND (scored_version < version OR {harmful}))"


_NEWEST = "FROM results r WHERE r.complaint_key = complaints.key ORDER BY r.revision DESC LIMIT 1"
_SPELLINGS = {
    "postgresql": {
        ":now": "now()",
        ":scored_at": f"CAST((SELECT CAST(document AS json) ->> 'scored_at' {_NEWEST}) "
        "AS timestamptz)",
    },
    "sqlite": {
        ":now": "datetime('now') || '.000000'",
        ":scored_at": "(SELECT strftime('%Y-%m-%d %H:%M:%f000', "
        f"json_extract(document, '$.scored_at')) {_NEWEST})",
    },
}
# Schema 0001 left two kinds of news under an earlier action: evidence that did not raise the
# model's level, and whatever followed a label that was given during scoring.
_BURIED = f"""NOT erased AND (label IS NOT NULL OR progress <> 'new') AND ({_news_after(_HANDLED)}
    OR handled_urgent IS NULL AND severity = 3 AND label <> 'critical')"""
_SIZE = """coalesce(length(text), 0) + length(CAST(metadata AS text)) + coalesce(
    (SELECT sum(length(old_value)) FROM edits e WHERE e.complaint_key = complaints.key), 0)"""
# Schema 0001 kept the row of a first request that it refused, and queued nothing for it.
_QUEUE_FORGOTTEN = "".join(
    f"""INSERT INTO jobs (complaint_key, pool, state, priority, queued_at, due_at)
    SELECT key, '{pool}', 'pending', 1, :now, :now FROM complaints WHERE NOT erased AND {has_it}
    AND NOT EXISTS (SELECT 1 FROM jobs WHERE complaint_key = key AND pool = '{pool}');"""
    for pool, has_it in (
        ("text", "text IS NOT NULL"),
        ("metadata", "CAST(metadata AS text) <> '{}'"),
        ("fusion", "revision = 0"),
    )
)
_FILL = f"""
INSERT INTO audit (at, actor, action, subject, detail)
SELECT :now, 'thali', 'return', id, 'evidence' FROM complaints
WHERE progress <> 'returned' AND {_BURIED};

UPDATE complaints SET progress = 'returned' WHERE {_BURIED};

UPDATE complaints SET label_outdated = true
WHERE label IS NOT NULL AND (progress = 'returned' OR {_news_after("'label'")});

UPDATE complaints SET
    reopened = progress = 'returned',
    label_version = CASE WHEN label IS NOT NULL AND NOT label_outdated THEN version END,
    handled_severity = CASE WHEN progress = 'returned' OR progress = 'new' AND label IS NULL
        THEN NULL ELSE coalesce(handled_severity, 0) END,
    owner = CASE WHEN progress IN ('acknowledged', 'closed')
        THEN {_last("actor", "'acknowledge'")} END,
    waiting_since = CASE WHEN progress <> 'new'
        THEN {_last("at", "'acknowledge', 'close', 'return'")} END,
    progress = CASE progress WHEN 'returned' THEN 'new' ELSE progress END
WHERE label IS NOT NULL OR progress <> 'new' OR handled_urgent IS NOT NULL;

UPDATE complaints SET acknowledged_at = a.at
FROM (
    SELECT subject, min(at) AS at FROM audit WHERE action IN ('acknowledge', 'close')
    GROUP BY subject
) a
WHERE a.subject = complaints.id;

INSERT INTO notes (complaint_key, at, author, text, audit_key)
SELECT key, coalesce({_last("at", "'label'")}, received_at),
    coalesce({_last("actor", "'label'")}, sender), label_note, {_last("key", "'label'")}
FROM complaints WHERE label_note IS NOT NULL;

UPDATE complaints SET size = {_SIZE} WHERE {_SIZE} > 2000;

UPDATE jobs SET work = 1 + c.size / CASE pool WHEN 'text' THEN 400 ELSE 20000 END
FROM complaints c WHERE c.key = complaint_key AND c.size > 0;

{_QUEUE_FORGOTTEN}

UPDATE complaints SET sender_state = k.state, sender_district = k.district
FROM (
    SELECT name, min(state) AS state, min(district) AS district FROM keys GROUP BY name
    HAVING count(DISTINCT lower(coalesce(state, '') || '/' || coalesce(district, ''))) = 1
) k
WHERE k.name = sender AND coalesce(k.state, k.district) IS NOT NULL
    AND (complaints.state IS NULL OR complaints.district IS NULL);

DELETE FROM tallies;

UPDATE deployment SET summarised_to = 0
"""


def upgrade() -> None:
    for index in ("queue", "state_queue", "review_queue"):
        op.drop_index(f"complaints_{index}", "complaints")
    op.drop_column("complaints", "band")
    op.drop_table("cases")
    for column in (
        *_optional(sa.Text, "sender_state", "sender_district", "sender_block", "block", "unplaced"),
        *_optional(sa.JSON, "place", "chosen_place"),
        sa.Column("size", sa.Integer, nullable=False, server_default="0"),
        sa.Column("is_backfill", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("is_archive", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("reported_at", _MOMENT),
        sa.Column("label_version", sa.Integer),
        sa.Column("case_version", sa.Integer, nullable=False, server_default="1"),
        sa.Column("level", sa.SmallInteger),
        sa.Column("band", sa.SmallInteger),
        sa.Column("waiting_since", _MOMENT),
        sa.Column("reopened", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("owner", sa.Text),
        sa.Column("acknowledged_at", _MOMENT),
        sa.Column("outcome", sa.Text),
        sa.Column("label_outdated", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("earlier_severity", sa.SmallInteger),
        sa.Column("resume_progress", sa.Text),
        sa.Column("resume_since", _MOMENT),
        sa.Column("only_words_unread", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("quiet_changes", sa.Integer, nullable=False, server_default="0"),
        sa.Column("further_text", sa.Text),
        sa.Column("categories", sa.Text, nullable=False, server_default=""),
        sa.Column("missed_days", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("outbreak_sign", sa.SmallInteger, nullable=False, server_default="2"),
    ):
        op.add_column("complaints", column)
    op.add_column("jobs", sa.Column("flow", sa.Text, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("work", sa.Integer, nullable=False, server_default="1"))
    op.add_column("keys", sa.Column("block", sa.Text))
    op.add_column("notes", sa.Column("audit_key", sa.BigInteger))
    op.add_column("vectors", sa.Column("cues", sa.LargeBinary))
    op.add_column("deployment", sa.Column("summarised_to", sa.BigInteger))
    statements = _FILL
    for name, spelling in _SPELLINGS[op.get_bind().dialect.name].items():
        statements = statements.replace(name, spelling)
    for statement in statements.split(";"):
        op.execute(statement)
    op.drop_column("complaints", "handled_urgent")
    first_reported = sa.text("coalesce(reported_at, received_at)")
    op.create_index("complaints_by_report", "complaints", [first_reported])
    _index("complaints_queue", "complaints", *_QUEUE_ORDER)
    _index("complaints_state_queue", "complaints", "state", *_QUEUE_ORDER, given="state")
    awaits_review = "needs_review AND (label IS NULL OR label_outdated)"
    _index("complaints_review_queue", "complaints", *_QUEUE_ORDER, where=awaits_review)
    unplaced = "unplaced IS NOT NULL AND progress <> 'closed'"
    _index("complaints_unplaced", "complaints", "state", "district", where=unplaced)
    _index("jobs_by_flow", "jobs", "priority", "pool", "flow", "due_at", where="state = 'pending'")
    _create_table(
        "moves",
        ["key"],
        *_required(_SERIAL, "key"),
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Integer, "revision"),
        *_optional(sa.Text, "state", "district", "block"),
        complaint_key="complaints",
    )
    _index("moves_by_complaint", "moves", "complaint_key")
    _create_messages()
    _create_summaries()
    _extend_tallies()
    _create_categories()
    _create_incidents()
    _create_schools()
    _create_channels()
    _create_alerts()


def _index(name: str, table: str, *columns: str, where: str = "", given: str = "") -> None:
    where = f"{given} IS NOT NULL" if given else where
    condition = sa.text(where) if where else None
    op.create_index(name, table, columns, postgresql_where=condition, sqlite_where=condition)


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _create_table(name: str, key: list[str], *columns: sa.Column[Any], **references: str) -> None:
    foreign_keys = (
        sa.ForeignKeyConstraint([column], [f"{table}.key"], name=f"{name}_{column}_fk")
        for column, table in references.items()
    )
    op.create_table(name, *columns, sa.PrimaryKeyConstraint(*key, name=f"{name}_pk"), *foreign_keys)


def _create_messages() -> None:
    _create_table(
        "messages",
        ["complaint_key", "position"],
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Integer, "position", "section"),
        *_required(_MOMENT, "at"),
        *_optional(sa.Text, "own_id", "text", "digest", "error", "language"),
        *_required(sa.Boolean, "stored", "withdrawn", "is_doubtful"),
        *_optional(sa.Float, "seconds"),
        complaint_key="complaints",
    )


def _create_summaries() -> None:
    _create_table(
        "summaries",
        ["complaint_key"],
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Integer, "version"),
        *_required(sa.Date, "day", "named_on"),
        *_optional(sa.Text, "state", "district", "block", "school_id", "school_name", "kitchen_id"),
        *_optional(sa.SmallInteger, "level"),
        *_required(sa.Text, "shelf"),
        *_required(sa.Text().with_variant(TSVECTOR, "postgresql"), "words"),
        complaint_key="complaints",
    )
    op.create_index(
        "summaries_by_word",
        "summaries",
        ["words"],
        postgresql_using="gin",
        sqlite_where=sa.text("0"),
    )
    _index("summaries_by_school", "summaries", "school_id", given="kitchen_id")
    _index("summaries_by_kitchen", "summaries", "kitchen_id", given="kitchen_id")


def _extend_tallies() -> None:
    for column in _optional(sa.Text, "state_name", "district_name"):
        op.add_column("tallies", column)
    _create_table(
        "block_tallies",
        ["district", "day", "state", "block"],
        *_required(sa.Text, "district", "state", "block"),
        *_required(sa.Date, "day"),
        *_required(sa.Integer, "unscored", "low", "medium", "high", "critical"),
        *_optional(sa.Text, "block_name"),
    )


def _create_categories() -> None:
    table = "complaint_categories"
    _create_table(
        table,
        ["complaint_key", "category"],
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Text, "category", "progress"),
        *_required(sa.SmallInteger, "band"),
        *_required(_MOMENT, "waiting_since"),
        complaint_key="complaints",
    )
    _index("categories_by_arrival", table, "category", "complaint_key")
    _index("categories_queue", table, "category", *_QUEUE_ORDER[:3], "complaint_key")


def _create_incidents() -> None:
    op.create_table(
        "incidents",
        *_required(_SERIAL, "key"),
        *_required(sa.Text, "id", "kind"),
        *_optional(sa.BigInteger, "merged_into"),
        *_required(sa.Integer, "version", "reports"),
        *_required(sa.Boolean, "meets_rule"),
        *_required(sa.SmallInteger, "severity"),
        *_optional(sa.Integer, "days_without_meal"),
        *_required(sa.Date, "first_day", "last_day"),
        sa.PrimaryKeyConstraint("key", name="incidents_pk"),
        sa.UniqueConstraint("id", name="incidents_id_uq"),
    )
    _index("incidents_merged", "incidents", "merged_into", given="merged_into")
    _create_table(
        "incident_shares",
        ["incident_key", "state", "district", "block"],
        *_required(sa.BigInteger, "incident_key"),
        *_required(sa.Text, "state", "district", "block", "progress"),
        *_required(sa.Integer, "version", "complaints", "open_complaints"),
        *_required(sa.Boolean, "reopened"),
        *_optional(sa.Text, "owner", "outcome"),
        *_optional(_MOMENT, "closed_at"),
        *_optional(sa.SmallInteger, "urgency"),
        *_required(_MOMENT, "news_at"),
        incident_key="incidents",
    )
    _index("incident_shares_order", "incident_shares", "urgency", "news_at", "incident_key")
    _index("incident_shares_by_district", "incident_shares", "district")
    _index("incident_shares_by_state", "incident_shares", "state")
    _create_table(
        "incident_actions",
        ["key"],
        *_required(_SERIAL, "key"),
        *_required(sa.BigInteger, "incident_key"),
        *_required(_MOMENT, "at"),
        *_required(sa.Text, "actor", "action"),
        *_optional(sa.Integer, "seen"),
        *_optional(sa.Text, "note", "outcome", "state", "district", "block"),
        incident_key="incidents",
    )
    _index("incident_actions_by_incident", "incident_actions", "incident_key")
    reports = "incident_reports"
    _create_table(
        reports,
        ["complaint_key"],
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Integer, "version"),
        *_required(sa.Date, "day"),
        *_optional(sa.Text, "state", "district", "block", "school_id"),
        *_optional(sa.Text, "named_kitchen", "listed_kitchen", "kitchen_id"),
        *_required(sa.SmallInteger, "level", "sign", "missed_days"),
        *_required(sa.Boolean, "is_open", "is_placed"),
        *_optional(sa.Date, "missed_from"),
        *_optional(sa.Integer, "children_ill"),
        *_required(sa.Text, "photo_hashes", "original"),
        *_optional(sa.Text, "school_name", "village", "name_key", "spot"),
        *_optional(sa.BigInteger, "outbreak_key", "no_meals_key"),
        complaint_key="complaints",
        outbreak_key="incidents",
        no_meals_key="incidents",
    )
    _index("reports_by_school", reports, "school_id", "day", given="school_id")
    _index("reports_by_name", reports, "name_key", "day", given="name_key")
    _index("reports_by_kitchen", reports, "kitchen_id", "day", given="kitchen_id")
    _index("reports_by_outbreak", reports, "outbreak_key", given="outbreak_key")
    _index("reports_by_no_meals", reports, "no_meals_key", given="no_meals_key")


def _create_schools() -> None:
    sortable = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    _create_table(
        "schools",
        ["id"],
        *_required(sortable, "id"),
        *_optional(sa.Text, "name", "village", "block", "district", "state"),
        *_optional(sa.Text, "kitchen_id", "school_type"),
        *_required(sa.Text, "state_key", "district_key", "block_key", "kitchen_key"),
    )
    _index("schools_by_place", "schools", "district_key", "state_key", "block_key")
    _index("schools_by_kitchen", "schools", "kitchen_key")
    op.create_table(
        "school_terms",
        *_required(sortable, "school_id", "term"),
        *_required(sa.Text, "state_key", "district_key", "block_key"),
        sa.PrimaryKeyConstraint("school_id", "term", name="school_terms_pk"),
        sqlite_with_rowid=False,
    )
    by_term = ("term", "district_key", "state_key", "block_key", "school_id")
    _index("school_terms_by_term", "school_terms", *by_term)


def _create_channels() -> None:
    _create_table(
        "chats",
        ["complaint_key"],
        *_required(sa.BigInteger, "complaint_key"),
        *_optional(sa.Text, "phone", "user_id", "number_id", "fault"),
        *_required(_MOMENT, "first_at", "last_at", "open_until"),
        *_required(sa.Integer, "photos", "voice_notes", "attempts"),
        *_required(sa.Boolean, "has_unread_kind"),
        *_required(sa.JSON, "remembered", "place"),
        *_required(sa.SmallInteger, "told"),
        *_optional(_MOMENT, "told_at", "due_at", "leased_until"),
        complaint_key="complaints",
    )
    _index("chats_by_phone", "chats", "phone")
    _index("chats_by_user", "chats", "user_id")
    _index("chats_by_last_message", "chats", "last_at")
    _index("chats_due", "chats", "due_at", given="due_at")
    _create_table(
        "downloads",
        ["key"],
        *_required(_SERIAL, "key"),
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Text, "channel", "source", "name"),
        *_required(sa.Boolean, "is_sound"),
        *_required(_MOMENT, "at", "queued_at", "due_at"),
        *_optional(_MOMENT, "leased_until"),
        *_required(sa.Integer, "attempts"),
        *_optional(sa.Text, "fault"),
        complaint_key="complaints",
    )
    _index("downloads_by_complaint", "downloads", "complaint_key")
    _create_table("deliveries", ["digest"], *_required(sa.Text, "digest"))


def _create_alerts() -> None:
    _create_table(
        "alert_rules",
        ["key"],
        *_required(_SERIAL, "key"),
        *_required(sa.Text, "name", "url", "language"),
        *_optional(sa.Text, "secret", "state", "district", "block", "fault"),
        *_required(sa.SmallInteger, "least"),
        *_required(sa.Integer, "after_seconds"),
        *_required(sa.BigInteger, "attempts"),
        *_required(_MOMENT, "due_at"),
        *_optional(_MOMENT, "leased_until"),
    )
    op.create_index("alert_rules_by_name", "alert_rules", ["name"], unique=True)
    _create_table(
        "alerts",
        ["key"],
        *_required(_SERIAL, "key"),
        *_required(sa.Text, "id", "rule_name", "kind"),
        *_optional(sa.BigInteger, "rule_key", "complaint_key", "incident_key"),
        *_optional(sa.SmallInteger, "level"),
        *_required(sa.SmallInteger, "priority"),
        *_required(sa.Integer, "attempts"),
        *_required(_MOMENT, "raised_at"),
        *_optional(_MOMENT, "due_at", "ended_at", "tried_at"),
        *_optional(sa.Text, "outcome", "fault"),
    )
    _index("alerts_due", "alerts", "due_at", "rule_key", given="due_at")
    _index("alerts_by_complaint", "alerts", "complaint_key", given="complaint_key")
    _index("alerts_by_incident", "alerts", "incident_key", given="incident_key")
    _index("alerts_tried", "alerts", "rule_key", "tried_at", given="tried_at")
    _create_table(
        "unread_timers",
        ["complaint_key", "pool"],
        *_required(sa.BigInteger, "complaint_key"),
        *_required(sa.Text, "pool"),
        *_required(_MOMENT, "due_at"),
        complaint_key="complaints",
    )
    _index("unread_timers_due", "unread_timers", "due_at")

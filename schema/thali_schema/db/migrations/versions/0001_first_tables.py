"""The first tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("audit_pk")),
    )
    op.create_index("audit_by_subject", "audit", ["subject"], unique=False)
    op.create_table(
        "complaints",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("district", sa.Text(), nullable=True),
        sa.Column("school_id", sa.Text(), nullable=True),
        sa.Column("kitchen_id", sa.Text(), nullable=True),
        sa.Column("urgent", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), server_default="1", nullable=False),
        sa.Column("scored_version", sa.Integer(), server_default="0", nullable=False),
        sa.Column("revision", sa.Integer(), server_default="0", nullable=False),
        sa.Column("severity", sa.SmallInteger(), nullable=True),
        sa.Column("needs_review", sa.Boolean(), nullable=True),
        sa.Column("reach", sa.SmallInteger(), server_default="0", nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("label_note", sa.Text(), nullable=True),
        sa.Column("judged_model", sa.Text(), nullable=True),
        sa.Column("judged_severity", sa.SmallInteger(), nullable=True),
        sa.Column("progress", sa.Text(), server_default="new", nullable=False),
        sa.Column("handled_severity", sa.SmallInteger(), nullable=True),
        sa.Column("handled_urgent", sa.Boolean(), nullable=True),
        sa.Column("erased", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column(
            "band",
            sa.SmallInteger(),
            sa.Computed(
                "CASE WHEN erased THEN NULL WHEN progress = 'closed' THEN 6 WHEN label = "
                "'critical' OR (label IS NULL AND severity = 3) THEN 0 WHEN CASE WHEN label IS "
                "NULL THEN urgent ELSE progress = 'returned' END THEN 1 WHEN label = 'high' "
                "THEN 2 WHEN label = 'medium' THEN 4 WHEN label = 'low' THEN 5 WHEN severity = "
                "2 THEN 2 WHEN severity = 1 THEN 4 WHEN severity = 0 THEN 5 ELSE 3 END",
                persisted=True,
            ),
            nullable=True,
        ),
        sa.CheckConstraint(
            "NOT erased OR (text IS NULL AND label_note IS NULL)",
            name=op.f("complaints_tombstone_ck"),
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("complaints_pk")),
        sa.UniqueConstraint("id", name=op.f("complaints_id_uq")),
    )
    op.create_index(
        "complaints_by_district",
        "complaints",
        ["district", "key"],
        unique=False,
        postgresql_where=sa.text("district IS NOT NULL"),
        sqlite_where=sa.text("district IS NOT NULL"),
    )
    op.create_index(
        "complaints_by_kitchen",
        "complaints",
        ["kitchen_id", "key"],
        unique=False,
        postgresql_where=sa.text("kitchen_id IS NOT NULL"),
        sqlite_where=sa.text("kitchen_id IS NOT NULL"),
    )
    op.create_index(
        "complaints_by_school",
        "complaints",
        ["school_id", "key"],
        unique=False,
        postgresql_where=sa.text("school_id IS NOT NULL"),
        sqlite_where=sa.text("school_id IS NOT NULL"),
    )
    op.create_index(
        "complaints_judged",
        "complaints",
        ["judged_model", "judged_severity", "label", "state", "district"],
        unique=False,
        postgresql_where=sa.text("judged_model IS NOT NULL"),
        sqlite_where=sa.text("judged_model IS NOT NULL"),
    )
    op.create_index("complaints_queue", "complaints", ["band", "received_at", "key"], unique=False)
    op.create_index(
        "complaints_review_queue",
        "complaints",
        ["band", "received_at", "key"],
        unique=False,
        postgresql_where=sa.text("needs_review AND label IS NULL"),
        sqlite_where=sa.text("needs_review AND label IS NULL"),
    )
    op.create_index(
        "complaints_state_queue",
        "complaints",
        ["state", "band", "received_at", "key"],
        unique=False,
        postgresql_where=sa.text("state IS NOT NULL"),
        sqlite_where=sa.text("state IS NOT NULL"),
    )
    op.create_table(
        "feed",
        sa.Column("id", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("head", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("id = 1", name=op.f("feed_one_row_ck")),
        sa.PrimaryKeyConstraint("id", name=op.f("feed_pk")),
    )
    op.create_table(
        "keys",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("district", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("digest", name=op.f("keys_pk")),
    )
    op.create_table(
        "model_files",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("chunk", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", "chunk", name=op.f("model_files_pk")),
    )
    op.create_table(
        "models",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("models_pk")),
    )
    op.create_table(
        "tallies",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("district", sa.Text(), nullable=False),
        sa.Column("unscored", sa.Integer(), nullable=False),
        sa.Column("low", sa.Integer(), nullable=False),
        sa.Column("medium", sa.Integer(), nullable=False),
        sa.Column("high", sa.Integer(), nullable=False),
        sa.Column("critical", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("day", "state", "district", name=op.f("tallies_pk")),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("report", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("workers_pk")),
    )
    op.create_table(
        "cases",
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("district", sa.Text(), nullable=True),
        sa.Column("school_id", sa.Text(), nullable=True),
        sa.Column("kitchen_id", sa.Text(), nullable=True),
        sa.Column("level", sa.SmallInteger(), nullable=True),
        sa.Column("missed_days", sa.SmallInteger(), nullable=False),
        sa.Column("report", sa.Text(), nullable=True),
        sa.Column("photo", sa.Text(), nullable=True),
        sa.Column(
            "words", sa.Text().with_variant(postgresql.TSVECTOR(), "postgresql"), nullable=False
        ),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("cases_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("complaint_key", name=op.f("cases_pk")),
    )
    op.create_index(
        "cases_alarming",
        "cases",
        ["day"],
        unique=False,
        postgresql_where=sa.text("(level >= 2 OR missed_days > 0)"),
        sqlite_where=sa.text("(level >= 2 OR missed_days > 0)"),
    )
    op.create_index(
        "cases_alarming_by_district",
        "cases",
        ["district", "day"],
        unique=False,
        postgresql_where=sa.text("(level >= 2 OR missed_days > 0)"),
        sqlite_where=sa.text("(level >= 2 OR missed_days > 0)"),
    )
    op.create_index(
        "cases_alarming_by_state",
        "cases",
        ["state", "day"],
        unique=False,
        postgresql_where=sa.text("(level >= 2 OR missed_days > 0)"),
        sqlite_where=sa.text("(level >= 2 OR missed_days > 0)"),
    )
    op.create_index(
        "cases_by_word",
        "cases",
        ["words"],
        unique=False,
        postgresql_using="gin",
        sqlite_where=sa.text("0"),
    )
    op.create_index(
        "cases_missed",
        "cases",
        ["school_id", "day"],
        unique=False,
        postgresql_where=sa.text("missed_days > 0"),
        sqlite_where=sa.text("missed_days > 0"),
    )
    op.create_index(
        "cases_served",
        "cases",
        ["kitchen_id", "school_id", "state", "district"],
        unique=False,
        postgresql_where=sa.text("kitchen_id IS NOT NULL"),
        sqlite_where=sa.text("kitchen_id IS NOT NULL"),
    )
    op.create_table(
        "deployment",
        sa.Column("id", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("next_model", sa.Text(), nullable=True),
        sa.Column("rescored_to", sa.BigInteger(), nullable=True),
        sa.CheckConstraint("id = 1", name=op.f("deployment_one_row_ck")),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name=op.f("deployment_model_fk")),
        sa.ForeignKeyConstraint(
            ["next_model"], ["models.name"], name=op.f("deployment_next_model_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("deployment_pk")),
    )
    op.create_table(
        "earlier_models",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name=op.f("earlier_models_model_fk")),
        sa.PrimaryKeyConstraint("key", name=op.f("earlier_models_pk")),
    )
    op.create_table(
        "edits",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("old_value", sa.Text(), nullable=False),
        sa.Column("replaced_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("edits_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("edits_pk")),
    )
    op.create_index("edits_by_complaint", "edits", ["complaint_key"], unique=False)
    op.create_table(
        "jobs",
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("pool", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("priority", sa.SmallInteger(), nullable=False),
        sa.Column("queued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("token", sa.Text(), nullable=True),
        sa.Column("attempts", sa.SmallInteger(), server_default="0", nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "state <> 'failed' OR error IS NOT NULL", name=op.f("jobs_failure_has_a_cause_ck")
        ),
        sa.CheckConstraint("state IN ('pending', 'done', 'failed')", name=op.f("jobs_state_ck")),
        sa.CheckConstraint(
            "token IS NULL OR state = 'pending'", name=op.f("jobs_only_pending_is_leased_ck")
        ),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("jobs_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("complaint_key", "pool", name=op.f("jobs_pk")),
    )
    op.create_index(
        "jobs_failed",
        "jobs",
        ["complaint_key"],
        unique=False,
        postgresql_where=sa.text("state = 'failed'"),
        sqlite_where=sa.text("state = 'failed'"),
    )
    op.create_index(
        "jobs_pending",
        "jobs",
        ["priority", "pool", "due_at"],
        unique=False,
        postgresql_where=sa.text("state = 'pending'"),
        sqlite_where=sa.text("state = 'pending'"),
    )
    op.create_table(
        "notes",
        sa.Column("key", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("notes_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("notes_pk")),
    )
    op.create_index("notes_by_complaint", "notes", ["complaint_key"], unique=False)
    op.create_table(
        "photo_files",
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("photo_files_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("complaint_key", "digest", name=op.f("photo_files_pk")),
    )
    op.create_table(
        "photos",
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("stored", sa.Boolean(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("fields", sa.JSON(), nullable=True),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("photos_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("complaint_key", "digest", name=op.f("photos_pk")),
    )
    op.create_table(
        "results",
        sa.Column(
            "position",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            autoincrement=False,
            nullable=False,
        ),
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("reach", sa.SmallInteger(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("results_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("position", name=op.f("results_pk")),
        sa.UniqueConstraint(
            "complaint_key", "revision", name=op.f("results_complaint_key_revision_uq")
        ),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key_digest", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["key_digest"], ["keys.digest"], name=op.f("sessions_key_digest_fk")
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("sessions_pk")),
    )
    op.create_table(
        "vectors",
        sa.Column("complaint_key", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("modality", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("spans", sa.JSON(), nullable=False),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.Column("metadata_mark", sa.Text(), nullable=True),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["complaint_key"], ["complaints.key"], name=op.f("vectors_complaint_key_fk")
        ),
        sa.PrimaryKeyConstraint("complaint_key", "fingerprint", name=op.f("vectors_pk")),
    )
    op.execute("INSERT INTO feed (id, head) VALUES (1, 0)")
    if op.get_bind().dialect.name == "postgresql":
        # Compressing these again would only cost time.
        for table in ("photo_files", "vectors", "model_files"):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN data SET STORAGE EXTERNAL")
        # A queue churns: clean it by a count of dead rows, not by a share of all history.
        op.execute(
            "ALTER TABLE jobs SET (autovacuum_vacuum_scale_factor = 0, "
            "autovacuum_vacuum_threshold = 20000)"
        )

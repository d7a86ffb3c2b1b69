"""Alembic's entry point, run by `thali_schema.db.migrate.upgrade`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()

"""Alembic's entry point. `Database.migrate` supplies the connection and its transaction."""

from alembic import context

from care_core.service.db.tables import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True)
context.run_migrations()

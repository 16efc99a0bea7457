"""Alembic runs this inside the transaction that `snapshots.store` opened, so a migration is whole or absent."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()

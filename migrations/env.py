"""Alembic runs this on the connection, and in the transaction, that `store.database` hands it."""

from alembic import context

from driftline.service.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()

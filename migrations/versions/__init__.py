"""One module a revision. `store.tables.REVISION` names the latest."""

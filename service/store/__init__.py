"""The database: logs, ids, waiting rows and checkpoints. Functions take a connection and never commit."""

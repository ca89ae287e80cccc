"""The dashboard: static files that call the same API as any other client."""

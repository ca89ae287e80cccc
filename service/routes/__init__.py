"""The HTTP calls. Each parses, calls the engine and shapes the reply."""

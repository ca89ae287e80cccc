"""The members that forecast."""

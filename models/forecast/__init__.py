"""Forecasts: from rows with a time to answers many steps ahead."""

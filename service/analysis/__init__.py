"""Forecasts and backtests of a file, with no server, and their plots."""

"""The parts of `Ensemble`, the Python library."""

"""The generated tables that `breadth` and `starts` measure on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Shape:
    """With no classes `y` is a number, and with no features the task is a forecast."""

    rows: int
    features: int = 3
    classes: int = 0
    values: int = 0  # of one category
    series: int = 0

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression" if self.features else "forecast"

    def frame(self, more: int = 0) -> pd.DataFrame:
        """Each series has a row an hour. `y` follows two features, the hour, the category and the series."""
        size, draw = self.rows + more, np.random.default_rng(0)
        hours, series = np.divmod(np.arange(size), max(self.series, 1))
        x, value = draw.normal(size=(size, self.features)).round(3), draw.integers(0, self.values or 1, size)
        y = (
            x[:, :2].sum(axis=1)
            + np.sin(hours * np.pi / 12)
            + value % 3
            + series % 5
            + draw.normal(0, 0.2, size)
        )
        columns = {"ts": pd.Timestamp("2026-01-05") + pd.to_timedelta(hours, "h"), "y": y.round(3)}
        if self.classes:
            columns["y"] = [f"c{code}" for code in pd.qcut(y, self.classes, labels=False)]
        if self.values:
            columns["product"] = [f"p{code}" for code in value]
        if self.series:
            columns["series"] = [f"s{code}" for code in series]
        return pd.concat([pd.DataFrame(x).add_prefix("x"), pd.DataFrame(columns)], axis=1)

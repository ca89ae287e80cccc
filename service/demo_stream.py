"""A made-up stream that drifts: the hourly orders of a drinks stand whose customers keep changing."""

import math
import random
from datetime import UTC, datetime, timedelta
from typing import Any

ERA_ROWS = 2500
# What each era's customers respond to: the hour of the rush, and orders per degree, per euro and in rain.
_ERAS = [(8, 2.5, -12, -25), (13, -2.0, -12, 20), (19, 0.5, -35, -40), (11, 3.5, 10, 10)]
_START = datetime(2025, 1, 6, tzinfo=UTC)


def rows(count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Rows as `/observations` takes them. The rule behind `y` changes every `ERA_ROWS` rows.

    Every other change is sudden, and the rest take two weeks. A longer stream begins as a shorter one does.
    """
    draw, made = random.Random(seed), []
    warmth, raining = 0.0, False
    for row in range(count):
        era, age = divmod(row, ERA_ROWS)
        share = min(age / 336, 1.0) if era and era % 2 == 0 else 1.0
        old, new = _ERAS[(era - 1) % len(_ERAS)], _ERAS[era % len(_ERAS)]
        rush, per_degree, per_euro, in_rain = (a + share * (b - a) for a, b in zip(old, new, strict=True))
        time = _START + timedelta(hours=row)
        warmth = 0.9 * warmth + draw.gauss(0, 2)
        raining = draw.random() < (0.75 if raining else 0.08)
        temp = round(16 + warmth - 4 * math.cos(2 * math.pi * (time.hour - 3) / 24), 1)
        price = draw.choice((2.5, 3.0, 3.5, 4.0))
        orders = 110 + 60 * math.exp(-(((time.hour - rush) / 2.5) ** 2)) + 15 * (time.weekday() >= 5)
        orders += per_degree * (temp - 16) + per_euro * (price - 3.25) + in_rain * raining
        x = {"temp": temp, "price": price, "sky": "rain" if raining else "clear"}
        made.append({"ts": time.isoformat(), "x": x, "y": max(round(draw.gauss(orders, 4)), 0)})
    return made

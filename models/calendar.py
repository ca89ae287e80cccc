"""Wall-clock times and public holidays."""

from functools import lru_cache

import numpy as np
import pandas as pd

from driftline.models.arrays import Array

DAY = 86_400


def local_times(times: Array, zone: str | None) -> Array:
    """Unix seconds, shifted so that whole days fall on the zone's midnights. NaN stays NaN."""
    if zone is None:
        return times
    seconds = np.floor(np.nan_to_num(times)).astype("datetime64[s]")
    local = pd.DatetimeIndex(seconds, tz="UTC").tz_convert(zone).tz_localize(None)
    return times + (local.to_numpy() - seconds).astype(np.float64)


def is_holiday(local: Array, country: str) -> Array:
    """Whether each wall-clock time falls on a public holiday of a country such as `DE` or `US-CA`."""
    days = (np.nan_to_num(local) // DAY).astype("datetime64[D]")
    years = np.unique(days.astype("datetime64[Y]").astype(np.int64)) + 1970
    return np.isin(days, np.concatenate([holidays_of(country, year) for year in years.tolist()]))


@lru_cache(maxsize=4096)
def holidays_of(country: str, year: int) -> Array:
    """Raises NotImplementedError for a country or region that is not known."""
    import holidays

    code, _, region = country.partition("-")
    return np.array(
        sorted(holidays.country_holidays(code, subdiv=region or None, years=year)), "datetime64[D]"
    )

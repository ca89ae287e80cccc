"""How the forecasts of members are combined."""

"""The ensemble as a library. Nothing here knows of HTTP or SQL."""

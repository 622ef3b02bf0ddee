"""Measurements of refcat's speed and scale. `python -m benchmarks --help` lists them."""


class BenchmarkError(Exception):
    """A measurement could not be made."""

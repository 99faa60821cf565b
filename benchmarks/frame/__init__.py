"""What every benchmark shares: its options, a cache, the timer and the tables."""

from benchmarks.frame.bench import ROOT, Bench, Unavailable
from benchmarks.frame.tables import Table
from benchmarks.frame.timer import command_cost, machine, median_seconds

__all__ = ["ROOT", "Bench", "Table", "Unavailable", "command_cost", "machine", "median_seconds"]

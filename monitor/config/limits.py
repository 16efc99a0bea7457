"""What bounds the analysis in a worker, for callers with a home and without one."""

from dataclasses import dataclass

from monitor.base.clock import Clock
from monitor.config.settings import AnalysisSettings


@dataclass(frozen=True)
class Limits:
    settings: AnalysisSettings
    clock: Clock  # Stopping it ends the wait for a worker.

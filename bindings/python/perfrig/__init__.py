"""Count a block of code, run perfrig's jobs, and read what they wrote. It needs libperfrig."""

from ._counters import Count, Counts, CountWarning, Metric, ScaledWarning, count
from ._errors import BadInput, CheckFailed, Error, SystemFailure, Unavailable, WorkloadFailed
from ._jobs import load, run
from ._regions import Region, region
from ._results import Results
from ._samples import Samples, samples

__all__ = [
    "BadInput", "CheckFailed", "Count", "CountWarning", "Counts", "Error", "Metric", "Region",
    "Results", "Samples", "ScaledWarning", "SystemFailure", "Unavailable", "WorkloadFailed",
    "count", "load", "region", "run", "samples",
]

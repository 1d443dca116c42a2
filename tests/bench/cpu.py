"""Samples the whole machine with perf."""
import collections
import contextlib
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

SAMPLES_EACH_MS = 2


@contextlib.contextmanager
def cpu_by_command(scratch: Path, kernel: bool) -> Iterator[dict[str, float]]:
    """Afterwards, the result holds the milliseconds of CPU time of each command."""
    spent: dict[str, float] = collections.defaultdict(float)
    event = "cpu-clock" if kernel else "cpu-clock:u"
    with subprocess.Popen(["perf", "record", "-q", "-a", "-e", event, "-o", scratch,
                           "-c", str(1000000 // SAMPLES_EACH_MS)]) as recorder:
        try:
            time.sleep(1)
            yield spent
        finally:
            recorder.send_signal(signal.SIGINT)
    samples = subprocess.run(["perf", "script", "-i", scratch, "-F", "comm"], text=True,
                             capture_output=True, check=True).stdout
    for command in samples.splitlines():
        spent[command.strip()] += 1 / SAMPLES_EACH_MS

"""Run a command in a process of its own, with something going wrong on the way."""

import itertools
import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path

from engine.progress import Progress
from engine.workfolder.status import RecordedProgress
from pipelines.main import cli

# Forked from a server that has loaded these, a process costs a fraction of a second.
_PRELOADED = [
    __name__,
    "engine.kinds.surrogates.auditing",
    "engine.kinds.surrogates.run",
    "engine.models.networks",
    "pipelines.summary",
    "sklearn.datasets",
]


def suffer(mishap, value, arguments, log):
    """The exit code of `unlearn-audit ARGUMENTS` after `mishap(value)`; its messages go to the file `log`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    process = context.Process(target=_main, args=(mishap, value, [str(word) for word in arguments], log))
    process.start()
    process.join()
    return process.exitcode


def _main(mishap, value, arguments, log):
    sys.stdout = sys.stderr = log.open("w", buffering=1)
    mishap(value)
    cli(arguments)


def kill_while_saving(number):
    """SIGKILL when the file that would be this run's `number`-th piece of finished work is half written."""
    rename, count = Path.replace, itertools.count(1)

    def replace(partial, target):
        again = target.name.startswith("roster-") and target.exists()
        if target.name not in ("status.json", "study.json") and not again and next(count) == number:
            os.truncate(partial, partial.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        return rename(partial, target)

    Path.replace = replace


def signal_during(what):
    """Send a signal once the named stage is past its middle."""
    stage, number = what
    signal.signal(signal.SIGINT, signal.default_int_handler)
    advance = RecordedProgress.advance

    def advancing(progress, units=1):
        advance(progress, units)
        if progress._stage.startswith(stage) and progress._done > progress._total / 2:
            os.kill(os.getpid(), number)

    RecordedProgress.advance = advancing


def limit_file_size(size):
    """The system refuses to write more than this to a file, as it would on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class _Dying(Progress):
    def __init__(self, marker):
        self.marker = marker

    def advance(self, units=1):
        if not self.marker.exists():
            self.marker.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)


def train_and_die_once(marker, learner, progress, models, *arguments):
    """The training call; but the first worker to get the second group is killed after an epoch of it."""
    from engine.kinds.surrogates.calls import train

    return train(learner, _Dying(marker) if models.start else progress, models, *arguments)

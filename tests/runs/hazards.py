"""The real unit of work, with a log of its calls and mishaps on request, in whichever process runs it."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from woodnote.runs.work import analyze_guarded

REPOSITORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Hazards:
    folder: Path

    def install(self, set_attribute):
        """Stand in for the unit of work, and let even a few short files go to worker processes."""
        from woodnote.runs import run, runners

        self.folder.mkdir(exist_ok=True)
        set_attribute(run, "analyze_guarded", self)
        set_attribute(runners, "WORKER_START_S", 1.0)
        return self

    def arm(self, mishap, file):
        """`hang` until disarmed, or `die`, on reaching this file."""
        (self.folder / f"{file}.{mishap}").touch()

    def disarm(self, mishap, file):
        (self.folder / f"{file}.{mishap}").unlink()

    def calls(self):
        """The names and process ids of the files begun."""
        logs = self.folder.glob("*.log")
        return [(file, int(log.stem)) for log in logs for file in log.read_text("utf-8").splitlines()]

    def take_analysed(self):
        files = sorted(file for file, _ in self.calls())
        for log in self.folder.glob("*.log"):
            log.unlink()
        return files

    def wait_for(self, file):
        """The process that has begun this file."""
        return psutil.Process(wait_until(lambda: dict(self.calls()).get(file)))

    def __call__(self, found, *, settings, analyzers, on_progress):
        file = found.path.name
        hangs = self.folder / f"{file}.hang"
        with (self.folder / f"{os.getpid()}.log").open("a", encoding="utf-8") as log:
            log.write(f"{file}\n")
        if (self.folder / f"{file}.die").exists():
            psutil.Process().kill()
        while hangs.exists():
            time.sleep(0.02)
            if on_progress:
                on_progress(0.0)
        return analyze_guarded(found, settings=settings, analyzers=analyzers, on_progress=on_progress)

    @contextmanager
    def command(self, *arguments):
        """Run `woodnote` with these hazards in a process group of its own, saving after every file."""
        code = "from tests.runs.hazards import main; main()"
        with subprocess.Popen(
            [sys.executable, "-c", code, self.folder, *map(str, arguments)],
            cwd=REPOSITORY,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()


def main():
    from woodnote.cli.main import main
    from woodnote.results import writing

    Hazards(Path(sys.argv.pop(1))).install(setattr)
    writing.SAVE_EVERY_S, writing.SAVING_SHARE = 0.0, float("inf")
    main()


def wait_until(condition, limit_s=120):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True

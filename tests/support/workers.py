"""A real `treefold worker` process, with its log."""

import json
import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.service import environment_for
from tests.support.waiting import eventually


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class Worker:
    def __init__(self, settings, log_path):
        self._environment, self._log_path = environment_for(settings), log_path

    def start(self):
        command = [sys.executable, "-m", "treefold", "worker"]
        with self._log_path.open("a") as log:
            self.process = subprocess.Popen(
                command, env=self._environment, stderr=log, start_new_session=True
            )

    def kill(self):
        """Only the worker itself gets the signal; its children must follow by themselves."""
        children = psutil.Process(self.process.pid).children()
        self.process.kill()
        self.process.wait()
        eventually(lambda: all(map(is_gone, children)), 30)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        if self.process.poll() is None:
            self.kill()

    def log(self, message="", **fields):
        whole_lines = self._log_path.read_text().split("\n")[:-1]
        lines = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [
            line for line in lines if message in line["message"] and fields.items() <= line.items()
        ]

    def job_process(self, job_id, attempt=1):
        """The process that runs this attempt, once it has begun."""
        [line] = eventually(lambda: self.log("started", job_id=job_id, attempt=attempt))
        return psutil.Process(line["process"])

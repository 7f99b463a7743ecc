"""The `storywire` command, in a process that kills itself with SIGKILL at a chosen moment.

python -m tests.faults.doomed MOMENT SEED ARGUMENT...
"""

import os
import random
import signal
import sys
import threading

from storywire.cli import main
from storywire.streams import checkpoints, snapshots

MOMENTS = ("mid-transaction", "mid-snapshot", "mid-commit", "after-snapshot", "any-time")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def doom(moment, chance):
    commits_left = chance.randrange(3, 10)
    new_producer, write = checkpoints.new_producer, snapshots.write_atomically

    class Producer:
        def __init__(self, *arguments):
            self.real = new_producer(*arguments)

        def __getattr__(self, name):
            return getattr(self.real, name)

        def commit_transaction(self):
            nonlocal commits_left
            commits_left -= 1
            if commits_left == 0 and moment == "mid-transaction":
                self.real.flush()  # the records are on the broker, and nothing ends them
                die()
            if commits_left == 0 and moment in ("mid-commit", "any-time"):
                reach = 0.01 if moment == "mid-commit" else 0.5
                threading.Timer(chance.uniform(0, reach), die).start()
            self.real.commit_transaction()

    def write_and_die(path, data):
        if commits_left <= 0 and moment == "mid-snapshot":
            path.write_bytes(data[: len(data) // 2])  # as if the store were not atomic
            die()
        write(path, data)
        if commits_left <= 0 and moment == "after-snapshot":
            die()

    checkpoints.new_producer, snapshots.write_atomically = Producer, write_and_die


if __name__ == "__main__":
    doom(sys.argv.pop(1), random.Random(sys.argv.pop(1)))
    main()

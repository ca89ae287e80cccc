"""Members that misbehave on demand. They are importable, so that other processes can unpickle them."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from driftline.models.members.base import Member, MemberParams


class UnrulyParams(MemberParams):
    does: str = "nothing"
    gate: str | None = None


class Unruly(Member):
    """Answers with the class shares. Its fit tells that it has begun, and waits while its gate exists."""

    kind = "unruly"
    Params = UnrulyParams
    refits = False

    def fit(self, table):
        if gate := self.params.gate:
            Path(f"{gate}.{os.getpid()}.begun").touch()
            while os.path.exists(gate):
                time.sleep(0.02)
        if self.params.does == "raise":
            raise ArithmeticError("no luck")
        if self.params.does == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        print("a member's chatter")
        self.shares = np.bincount(table.y.astype(int), minlength=table.outputs) / len(table)

    def predict(self, table):
        return np.tile(np.pad(self.shares, (0, table.outputs - len(self.shares))), (len(table), 1))


class UnrulyKernel(Unruly):
    """The same, but trained in a thread."""

    kind = "unruly_kernel"
    compiled = True


def fits_begun(gate):
    """The ids of the processes in which a fit has reached this gate."""
    return [int(path.name.split(".")[-2]) for path in gate.parent.glob(f"{gate.name}.*.begun")]

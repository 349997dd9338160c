"""Four forked processes in a gloo group, which run a test module's functions on request."""

import multiprocessing
import os
import sys
import traceback
from datetime import timedelta
from importlib import import_module

import pytest
import torch
from torch import distributed

# A rank that waits for the group's time-out has hung, so the tests give up first.
PATIENCE, TIME_OUT = 120, timedelta(seconds=300)


def serve(rank, store, pipe):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if os.uname().sysname == "Darwin" else "lo"
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", f"file://{store}", TIME_OUT, 4, rank)
    groups = {size: distributed.new_group(list(range(size)), TIME_OUT) for size in (1, 2, 3, 4)}
    while True:
        module, name, size, args = pipe.recv()
        try:
            pipe.send(getattr(sys.modules[module], name)(groups[size], *args))
        except Exception as error:
            error.add_note(traceback.format_exc())
            pipe.send(error)


class Pool:
    def __init__(self, folders):
        self.folders, self.members = folders, []

    def start(self):
        # Each rank would otherwise spend seconds on this, which DDP and DTensor need.
        import_module("torch._dynamo")
        context, store = multiprocessing.get_context("fork"), self.folders.mktemp("ranks") / "store"
        for rank in range(4):
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(rank, store, theirs), daemon=True)
            process.start()
            theirs.close()
            self.members.append((process, ours))

    def stop(self):
        while self.members:
            process, _ = self.members.pop()
            process.kill()
            process.join()

    def outcomes(self, size, function, *args):
        """What each rank returned or raised; an EOFError for one that has ended."""
        if not self.members:
            self.start()
        pipes, found = [pipe for _, pipe in self.members[:size]], []
        for pipe in pipes:
            pipe.send((function.__module__, function.__name__, size, args))
        for pipe in pipes:
            if not pipe.poll(PATIENCE):
                self.stop()
                pytest.fail(f"a rank hangs, after {found}")
            try:
                found.append(pipe.recv())
            except EOFError as error:
                found.append(error)
        if any(isinstance(outcome, EOFError) for outcome in found):
            self.stop()
        return found

    def __call__(self, size, function, *args):
        found = self.outcomes(size, function, *args)
        for outcome in found:
            if isinstance(outcome, Exception):
                raise outcome
        return found

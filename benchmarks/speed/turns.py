"""Contestants in processes of their own, taking turns.

A shared machine's speed drifts by a third within seconds. Taking turns spreads that over all of them.
"""

import multiprocessing
from collections import deque

import psutil

_QUIET_PERCENT, _QUIET_SECONDS, _MOST_LOOKS = 12, 0.12, 100
_referee = None


def take_turn():
    """In a contestant: wait until each of the others has had a turn."""
    if _referee:
        _referee.send(None)
        _referee.recv()


def in_turns(jobs):
    """The result of each (function, arguments). None inherits another's threads, caches or memory."""
    context, waiting, results = multiprocessing.get_context("spawn"), deque(), {}
    for number, job in enumerate(jobs):
        here, there = context.Pipe()
        process = context.Process(target=_contest, args=(there, *job))
        process.start()
        there.close()
        waiting.append((number, process, here))
    while waiting:
        number, process, pipe = turn = waiting.popleft()
        # What the last one left to its background threads must not be charged to the next.
        any(psutil.cpu_percent(_QUIET_SECONDS) < _QUIET_PERCENT for _ in range(_MOST_LOOKS))
        pipe.send(None)
        if (result := pipe.recv()) is None:
            waiting.append(turn)
        else:
            results[number] = result
            process.join()
    return [results[number] for number in sorted(results)]


def in_new_process(function, *arguments):
    return in_turns([(function, arguments)])[0]


def _contest(referee, function, arguments):
    global _referee
    _referee = referee
    referee.recv()
    referee.send(function(*arguments))

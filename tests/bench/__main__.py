"""`make bench`, or `make bench ARGS=routing` for one part. Targets are ratios within one run."""

import importlib
import sys

import tests.conftest  # noqa: F401  (makes the collection importable)
from tests.lab import LabUnavailable, network

PARTS = ("syncing", "roles", "balancing", "certificates", "resolver", "connections", "routing", "events")


def main(parts):
    if set(parts) - set(PARTS):
        return f"The parts are: {', '.join(PARTS)}."
    missed = 0
    try:
        network.enter()
        for part in parts:
            print(f"\n{part}")
            # Each row: what, the measured figure, the target or "", and whether it is met or None.
            for what, measured, target, met in importlib.import_module(f"tests.bench.{part}").run():
                verdict = f"  [{target}: {'met' if met else 'MISSED'}]" if target else ""
                print(f"  {what}: {measured}{verdict}", flush=True)
                missed += met is False
    except LabUnavailable as error:
        return str(error)
    return f"{missed} targets missed." if missed else 0


sys.exit(main(sys.argv[1:] or PARTS))

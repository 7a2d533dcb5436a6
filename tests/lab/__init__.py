"""A stand-in pfSense and a real Kubernetes API server, in private namespaces. See docs/lab.md."""

from tests.lab.host import LabError, LabUnavailable, wait_for

__all__ = ["LabError", "LabUnavailable", "wait_for"]

"""The time of each feature role for 1,000 Ingresses, against a playbook of one ping task."""

import yaml

from tests.bench.syncing import REPEATS, measure, on_target
from tests.driving import feature_roles

ROLES = ("dns", "ingress", "services", "bgp")


def _role_runs(folder, publish, objects, firewall=None):
    """The best times of ping and of each role with nothing to change, taken in turns."""
    publish(objects, objects)
    measure(folder, "pfkube.edge.sync", "-e", "@variables.json")
    for role in ROLES:
        play = {"hosts": "localhost", "gather_facts": False, "tasks": feature_roles(role)}
        (folder / f"{role}.yml").write_text(yaml.safe_dump([play]))
    samples = {name: [] for name in ("ping", *ROLES)}
    for _turn in range(REPEATS):
        for name, found in samples.items():
            seconds, _memory, output = measure(folder, f"{name}.yml", "-e", "@variables.json")
            assert "changed=0" in output, output
            found.append(seconds)
    return {name: min(found) for name, found in samples.items()}


def run():
    for live, target in ((False, "File"), (True, "Lab")):
        best = on_target(live, 1, _role_runs)
        yield f"{target}: one ping task", f"{best['ping']:.2f} s", "", None
        for role in ROLES:
            ratio = best[role] / best["ping"]
            yield f"{target}, pfsense_{role}", f"{best[role]:.2f} s, {ratio:.1f} pings", "at most 4", ratio <= 4

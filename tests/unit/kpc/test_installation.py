"""A kpc that is not where its own manifests put it."""

import pytest

from tests.driving import sync
from tests.manifests import ingress
from tests.unit.kpc.left_behind import NAME, append, managed, override, store
from tests.unit.kube.objects import make

RELEASE = f"kpc-primary-{NAME}"
STORE = store(RELEASE, "kpc", pfsense_dns_ingresses=managed(old="old"))
OPTIONS = {"adopt_kpc": True, "dns_enabled": True}


def deployment(replicas, image=f"example/{NAME}:latest"):
    environment = [{"name": "CONTROLLER_NAME", "value": RELEASE}, {"name": "CONTROLLER_NAMESPACE", "value": "kpc"}]
    spec = {"replicas": replicas, "template": {"spec": {"containers": [{"image": image, "env": environment}]}}}
    return make("apps/v1", "Deployment", RELEASE, "kpc", {"labels": {"app.kubernetes.io/name": NAME}}, spec=spec)


@pytest.mark.parametrize("installed", [[deployment(0)], []], ids=["stopped", "uninstalled"])
def test_the_store_of_a_helm_release_is_named_and_used_only_once_it_is_set(backup, installed):
    append(backup, "unbound/hosts", override("old.example.com", "192.0.2.50"))
    objects = [ingress("app"), STORE, *installed]
    (warning,) = sync(backup, objects, **OPTIONS)["warnings"]
    assert warning.endswith(f"set pfsense_kpc_controller=kpc/{RELEASE}.")
    assert "<host>old<" in backup.read_text()
    sync(backup, objects, kpc_controller=f"kpc/{RELEASE}", **OPTIONS)
    assert "<host>old<" not in backup.read_text()


def test_a_release_with_a_mirrored_image_must_be_stopped_too(backup):
    message = sync(backup, [deployment(1, "mirror.example.com/kpc")], fails=True, **OPTIONS)
    assert f"kubectl -n kpc scale deployment {RELEASE}" in message

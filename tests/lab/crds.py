"""Small stand-ins for the CRDs of add-ons. They accept any fields and fill in no defaults."""

GROUP = "gateway.networking.k8s.io"
STANDARD = {"Gateway": ("v1", "v1beta1"), "HTTPRoute": ("v1", "v1beta1"), "GRPCRoute": ("v1",)}
EXPERIMENTAL = {**STANDARD, "TLSRoute": ("v1alpha2",), "ListenerSet": ("v1",)}


def crd(kind, versions=("v1",), group=GROUP):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        # The API server wants this annotation in groups under k8s.io.
        "metadata": {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved, tests"}},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": version == versions[0],
                    "schema": schema,
                    "subresources": {"status": {}},
                }
                for version in versions
            ],
        },
    }


def dns_endpoint_crd():
    return crd("DNSEndpoint", ("v1alpha1",), "externaldns.k8s.io")


def crds(channel=STANDARD):
    """For `cluster.apply(*crds())`."""
    return [crd(kind, versions) for kind, versions in channel.items()]

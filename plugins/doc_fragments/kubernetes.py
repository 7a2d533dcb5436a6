# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that the Kubernetes lookups share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - kubernetes >= 37.0, to read a live cluster
  - jmespath >= 1.0, for O(query)
options:
  kubeconfig:
    description:
      - Path of a kubeconfig file, or several joined by V(:). The first file to set a value wins, as for kubectl.
      - Defaults to E(K8S_AUTH_KUBECONFIG). Unless O(host) is set, E(KUBECONFIG) and C(~/.kube/config) come next.
    type: str
    vars:
      - name: pfsense_kubeconfig
  context:
    description:
      - The kubeconfig context. Defaults to E(K8S_AUTH_CONTEXT), then to the current context.
    type: str
    vars:
      - name: pfsense_context
  manifests:
    description:
      - Files or folders to read instead of a cluster. They hold YAML or JSON, as many documents or as a C(List).
      - Folders are searched recursively for C(.yaml), C(.yml) and C(.json) files. Other kinds of object are ignored.
      - A relative path is looked for in the current folder, then where Ansible looks for C(files).
    type: list
    elements: str
    vars:
      - name: pfsense_manifests
  in_cluster:
    description:
      - Use the service account of the pod that Ansible runs in. It is never used without this option.
    type: bool
    default: false
    vars:
      - name: pfsense_in_cluster
  host:
    description:
      - URL of the API server, for use without a kubeconfig.
      - Defaults to E(K8S_AUTH_HOST). If that is set and O(kubeconfig) or O(context) is given, the kubeconfig is used,
        and the environment's server, token and TLS settings are all ignored.
    type: str
  api_key:
    description:
      - A bearer token. It replaces the kubeconfig's user. Defaults to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description:
      - Path of the PEM file with the cluster's CA. Defaults to E(K8S_AUTH_CA_CERT) or E(K8S_AUTH_SSL_CA_CERT).
    type: str
  client_cert:
    description:
      - Path of a PEM client certificate. It replaces the kubeconfig's user.
      - Defaults to E(K8S_AUTH_CLIENT_CERT) or E(K8S_AUTH_CERT_FILE).
    type: str
  client_key:
    description:
      - Path of the key for O(client_cert). Defaults to E(K8S_AUTH_CLIENT_KEY) or E(K8S_AUTH_KEY_FILE).
    type: str
  validate_certs:
    description:
      - Whether to verify the API server's certificate.
      - Defaults to E(K8S_AUTH_VALIDATE_CERTS) or E(K8S_AUTH_VERIFY_SSL), then to the kubeconfig, then to V(true).
    type: bool
  proxy:
    description:
      - URL of a proxy for the API server.
      - Defaults to E(K8S_AUTH_PROXY), then to the kubeconfig's C(proxy-url), then to E(HTTPS_PROXY) with E(NO_PROXY).
    type: str
  no_proxy:
    description:
      - Comma-separated hosts, domains and networks to reach without the proxy. Defaults to E(K8S_AUTH_NO_PROXY).
    type: str
  impersonate_user:
    description:
      - The user to read as. It replaces the kubeconfig's C(as) settings. Defaults to E(K8S_AUTH_IMPERSONATE_USER).
    type: str
    version_added: 0.2.0
  impersonate_groups:
    description:
      - The groups of the impersonated user. Defaults to E(K8S_AUTH_IMPERSONATE_GROUPS), which is comma-separated.
    type: list
    elements: str
    version_added: 0.2.0
  timeout:
    description:
      - Seconds to wait for a connection, for each part of an answer, and for a kubeconfig's exec plugin.
    type: float
    default: 30
    vars:
      - name: pfsense_cluster_timeout
  label_selector:
    description:
      - A label selector as for kubectl, such as V(tier=edge,!legacy). It applies to manifests too.
    type: str
  field_selector:
    description:
      - A field selector as for kubectl, such as V(metadata.name!=test). It applies to manifests too.
      - Every kind has C(metadata.name), and all but Nodes have C(metadata.namespace). Services add C(spec.type) and
        C(spec.clusterIP), and Nodes add C(spec.unschedulable). Any other field is an error.
    type: str
  query:
    description:
      - A JMESPath expression to apply to the list of records.
      - A list result is returned as it is, null as an empty list, and any other as a list of one.
    type: str
notes:
  - Every record has C(kind), C(namespace) and C(name). The namespace is empty for a Node, and V(default) if a manifest
    names none. Its C(source) names the object in reports, such as V(Ingress/shop/web) or V(Node/worker-1).
  - Every record has C(created), in RFC 3339 and UTC or empty, and the boolean C(deleting). Its C(labels) and
    C(annotations) are mappings of strings, without kubectl's last applied configuration.
  - Every record has C(problems), the list of what is malformed in the object. If there is anything, the lookup warns,
    and the record's other keys may be incomplete. The other records are not affected.
  - Call this lookup with C(query), which always gives a list. C(lookup) gives a lone record without its list,
    and joins strings with commas.
  - A failed or partial read is an error, never an empty list.
  - An empty string counts as not set, and a comma-separated string as a list.
  - A relative path in a variable is looked for in the current folder, beside the playbook, then beside the inventory.
  - Environment variables are those of the Ansible process. The C(environment) keyword reaches only the lookups in the
    collection's roles.
"""

    NAMESPACES = r"""
options:
  namespaces:
    description:
      - The namespaces to read. By default all, which needs permission to list across the cluster.
      - A namespace that does not exist is an error, if the account may get namespaces.
    type: list
    elements: str
"""

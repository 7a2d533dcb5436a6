"""What a frontend lets through to a controller that serves every host, asked of real HAProxy."""

import random

import pytest

from tests.deployment import account_environment
from tests.driving import skips, sync
from tests.integration.test_routes import UNROUTED, add_certificates, frontends_of, proxy, route, served  # noqa: F401
from tests.lab.crds import EXPERIMENTAL, crds
from tests.manifests import CHALLENGE, PROXY, http_route, ingress, solver, solver_route
from tests.site import open_wan
from tests.unit.kube.objects import gateway, listener, make

ON_LAN, ON_WAN, OPTED_OUT = {f"{PROXY}frontend": "lan"}, {f"{PROXY}frontend": "wan"}, {f"{PROXY}enabled": "false"}
FROM_ALL = {"allowedRoutes": {"namespaces": {"from": "All"}}}
GATEWAY = gateway(listener(**FROM_ALL), listener("https", "HTTPS", 443, **FROM_ALL))
WAN = {"ingress_frontends": "wan", "ingress_allowed_frontends": "lan"}
SNI = {"ingress_frontends": "sni", "ingress_allowed_frontends": "lan", "ingress_tls_backend": "secure"}
CATCH_ALLS = {"ingress_hostless_rules": True, "ingress_default_backends": True}
DEFAULT_BACKEND = {"defaultBackend": {"service": {"name": "app", "port": {"number": 80}}}}
ADMIN = "admin.example.com"


@pytest.fixture
def edge(proxy):  # noqa: F811
    proxy.configure(open_wan)
    return proxy


def open_on_wan(firewall, host, *paths):
    """Those of the paths that reach the cluster."""
    return [path for path in paths or ["/"] if served(firewall, host, path, address=firewall.wan_address) != UNROUTED]


def passes_through(firewall, host):
    try:
        return served(firewall, host, port=443, tls=True, sni=host) == "secure"
    except OSError:
        return False


def test_an_acme_challenge_opens_its_own_path_and_nothing_more(edge):
    admin = ingress("admin", annotations=ON_LAN)
    asked = ["/", "/login", CHALLENGE, f"{CHALLENGE}/../../../login", "/.well-known/acme-challenge/other"]
    for challenge in (solver(ADMIN), solver(ADMIN, "Prefix"), solver_route(ADMIN), solver_route(ADMIN, "PathPrefix")):
        options = {**WAN, **SNI, "ingress_frontends": "wan,sni", "ingress_whole_hosts": True, "strict": True}
        route(edge, [GATEWAY, admin, challenge], **options)
        assert (open_on_wan(edge, ADMIN, *asked), passes_through(edge, ADMIN)) == ([CHALLENGE], False)
        assert served(edge, ADMIN, "/login") == "one"


def test_no_wider_route_reaches_a_host_that_is_kept_off_in_any_way(edge):
    public = {"labels": {"public": "yes"}, "ingressClassName": "outer"}
    private = [
        ingress("annotated", annotations=ON_LAN, **public),
        ingress("opted", annotations=OPTED_OUT, **public),
        ingress("misspelt", annotations={f"{PROXY}enable": "false"}, **public),
        ingress("barred", **public),
        ingress("classed", **{**public, "ingressClassName": "inner"}),
        ingress("unlabelled", ingressClassName="outer"),
        ingress("elsewhere", namespace="office", **public),
        ingress("main", annotations={**ON_LAN, "nginx.ingress.kubernetes.io/server-alias": "alias.example.com"}),
        ingress("zone", "*.inner.example.com", annotations=ON_LAN, **public),
        http_route("routed", ["routed.example.com", "*.deep.example.com"], annotations=OPTED_OUT),
    ]
    labels = ["annotated", "opted", "misspelt", "barred", "classed", "unlabelled", "elsewhere", "alias", "routed"]
    hosts = [f"{label}.example.com" for label in (*labels, "a.inner", "a.b.deep")]
    hosts += ["OPTED.example.com:80", "opted.example.com.", "opted.example.com:80,www.example.com"]
    options = {
        **WAN,
        **CATCH_ALLS,
        "ingress_frontends": "wan,sni",
        "ingress_tls_backend": "secure",
        "ingress_classes": "outer,example",
        "ingress_label_selector": "public",
        "ingress_namespaces": "shop",
        "ingress_allowed_hosts": "^(?!barred)",
    }
    for wide in (
        ingress("wide", "*.example.com", **public),
        http_route("wide", ["*.example.com"], labels=public["labels"]),
        ingress("wide", "", **public),
        ingress("wide", **DEFAULT_BACKEND, **public),
    ):
        objects = [GATEWAY, wide, *private]
        route(edge, objects, **options)
        assert [host for host in hosts if open_on_wan(edge, host)] == [], wide
        assert [host for host in hosts[:-3] if passes_through(edge, host)] == [], wide
        assert open_on_wan(edge, "www.example.com") and passes_through(edge, "www.example.com")
        assert not route(edge, objects, **options)["changed"]
    result = route(edge, [GATEWAY, wide, *private[2:]], **options)
    assert "* no longer kept opted.example.com (Ingress/shop/opted) off the other routes of wan" in result["summary"]
    assert open_on_wan(edge, "opted.example.com")


def test_a_host_stays_off_while_it_or_the_wildcard_is_pending_or_faulty(edge):
    wide, admin = http_route("wide", ["*.example.com"]), http_route("admin", [ADMIN], annotations=ON_LAN)
    route(edge, [GATEWAY, wide], **WAN)
    route(edge, [GATEWAY, {**wide, "status": {}}, admin], **WAN)
    assert (open_on_wan(edge, ADMIN), open_on_wan(edge, "www.example.com")) == ([], ["/"])
    for unsettled in ({**admin, "status": {}}, http_route("admin", ["admin..example.com"], annotations=ON_LAN)):
        assert not route(edge, [GATEWAY, wide, unsettled], **WAN)["changed"]


def test_a_path_is_not_widened_to_a_host_that_another_object_keeps_off(edge):
    admin, asked = ingress("admin", annotations=ON_LAN), ["/", "/hooks/x", "/hooks/../login", "/hooks/%2E%2e/login"]
    regex = ingress("hooks", (ADMIN, "/hooks(/|$)(.*)", "ImplementationSpecific"), namespace="ci")
    route(edge, [regex], **WAN)
    assert open_on_wan(edge, ADMIN, *asked) == asked
    for hooks, options in [
        (regex, {}),
        (http_route("hooks", [ADMIN], ("/hooks/.*", "RegularExpression")), {}),
        (ingress("hooks", (ADMIN, "/hooks")), {"ingress_whole_hosts": True}),
    ]:
        result = route(edge, [GATEWAY, admin, hooks], **{**SNI, "ingress_frontends": "wan,sni", **options})
        assert (open_on_wan(edge, ADMIN, *asked), passes_through(edge, ADMIN)) == (["/hooks/x"], False)
        assert "would also open Ingress/shop/admin" in result["skips"][0]["reason"]
    result = route(edge, [admin, ingress("hooks", (ADMIN, "/(a|b)", "ImplementationSpecific"))], **WAN)
    assert (skips(result), open_on_wan(edge, ADMIN, "/", "/a")) == ([("Ingress/shop/hooks", ADMIN, "conflict")], [])


def test_a_sibling_that_is_pending_or_faulty_narrows_nothing(edge):
    api = ingress("api", (ADMIN, "/api"))
    faulty = ingress("web", (ADMIN, "/web"), annotations={f"{PROXY}backend": "typo"})
    route(edge, [GATEWAY, api, faulty, {**http_route("new", [ADMIN], "/new"), "status": {}}], **SNI)
    assert passes_through(edge, ADMIN)


def test_a_comma_in_the_host_header_passes_for_no_other_host(edge):
    route(edge, [ingress("admin", annotations=ON_LAN), ingress("www")], **WAN)
    assert open_on_wan(edge, f"{ADMIN}:80,www.example.com") == []


def test_gateway_routes_follow_their_path_matches(edge):
    grpc = http_route("grpc", ["grpc.example.com"], kind="GRPCRoute")
    grpc["spec"]["rules"] = [{"matches": [{"method": {"service": "shop.Cart", "method": "Add"}}]}]
    objects = [
        GATEWAY,
        grpc,
        http_route("paths", ["app.example.com"], "/api", ("/health", "Exact")),
        http_route("deep", ["*.one.example.com"], "/a", ("/e", "Exact")),
        http_route("deeper", ["*.two.example.com"], "/b"),
    ]
    assert skips(route(edge, objects, **WAN)) == []
    asked = ["/", "/api/x", "/apis", "/health", "/health/x", "/a", "/b", "/e", "/shop.Cart/Add", "/shop.Cart/Drop"]
    expected = {"app": ["/api/x", "/health"], "x.y.one": ["/a", "/e"], "x.two": ["/b"], "grpc": ["/shop.Cart/Add"]}
    assert {label: open_on_wan(edge, f"{label}.example.com", *asked) for label in expected} == expected


def test_gateway_routes_follow_their_listeners_protocol(edge):
    add_certificates(edge, ("main", "*.example.com"))
    offload = {"name": "tls", "listen": [{"address": "lan", "port": 8443, "tls": True}], "certificates": ["main"]}
    zone = {"hostname": "*.example.com", **FROM_ALL}
    redirect = http_route("redirect", [], section="http")
    redirect["spec"]["rules"] = [{"filters": [{"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}}]}]
    objects = [
        gateway(listener(**zone), listener("https", "HTTPS", 443, **zone)),
        http_route("secure", ["secure.example.com"], section="https"),
        http_route("plain", ["plain.example.com"], section="http"),
        http_route("private", ["private.example.com"], section="https", annotations=OPTED_OUT),
    ]

    def ways_in(label):
        host = f"{label}.example.com"
        offloaded = served(edge, host, port=8443, tls=True) == "one"
        ways = {"wan": open_on_wan(edge, host), "sni": passes_through(edge, host), "tls": offloaded}
        return [frontend for frontend, is_open in ways.items() if is_open]

    options = {**SNI, "ingress_frontends": "wan,sni,tls", "ingress_create_frontends": [offload], "strict": True}
    route(edge, objects, **options)
    assert [ways_in(label) for label in ("secure", "plain")] == [["sni", "tls"], ["wan", "tls"]]
    route(edge, [*objects, redirect], **options)
    assert [ways_in(label) for label in ("secure", "private", "other")] == [["wan", "sni", "tls"], [], ["wan"]]


def test_a_created_frontend_that_is_on_request_is_no_default(edge):
    created = [{"name": f"{side}-http", "listen": [{"address": side, "port": 8080}]} for side in ("lan", "wan")]
    options = {"ingress_frontends": "", "ingress_create_frontends": created, "ingress_allowed_frontends": "wan-http"}
    objects = [ingress("admin"), ingress("www", annotations={f"{PROXY}frontend": "wan-http"})]

    def statuses():
        places = [
            (host, address) for host in (ADMIN, "www.example.com") for address in (edge.address, edge.wan_address)
        ]
        return [edge.http(host, address=address, port=8080)[0] for host, address in places]

    route(edge, objects, **options)
    assert statuses() == [200, 503, 503, 200]
    route(edge, objects, **{**options, "ingress_allowed_frontends": "wan-http,lan-http"})
    assert statuses() == [503, 503, 503, 200]


def test_regular_expressions_and_aliases_of_ingress_nginx_reach_the_controller(edge):
    nginx = "nginx.ingress.kubernetes.io/"
    objects = [
        ingress("posts", ("blog.example.com", "/posts/(.*)"), annotations={f"{nginx}use-regex": "true"}),
        ingress("api", ("api.example.com", "/v1(/|$)(.*)"), annotations={f"{nginx}rewrite-target": "/$2"}),
        ingress("app", ("app.example.com", "/app"), annotations={f"{nginx}server-alias": r"www.example.com, ~^x\d"}),
    ]
    assert skips(route(edge, objects, **WAN)) == [("Ingress/shop/app", "", "ignored")]
    assert open_on_wan(edge, "blog.example.com", "/posts/1") and open_on_wan(edge, "api.example.com", "/v1/x")
    assert open_on_wan(edge, "www.example.com", "/", "/app") == ["/app"]


def test_shared_frontends_that_the_operator_disabled_stay_so_and_the_others_return_with_their_parent(edge):
    def set_status(position, status):
        edge.configure(lambda tree: frontends_of(tree)[position].update(status=status))

    objects = [ingress("app"), ingress("wide", "*.example.org")]
    route(edge, objects)
    set_status(-1, "disable")
    for status in ("disable", "active"):
        set_status(0, status)
        assert "is disabled" in route(edge, objects, strict=True)["warnings"][0]
    assert [served(edge, host) for host in ("app.example.com", "x.example.org")] == ["one", UNROUTED]
    set_status(-1, "active")
    set_status(-2, "disable")
    route(edge, [*objects, ingress("shop", "shop.example.org")])
    assert [served(edge, host) for host in ("shop.example.org", "x.example.org")] == [UNROUTED, "one"]


def test_a_default_backend_of_the_frontend_that_leads_to_the_cluster_draws_a_warning(edge):
    edge.configure(lambda tree: frontends_of(tree)[1].update(backend_serverpool="one"))
    assert route(edge, [ingress("www")], **WAN)["warnings"] == []
    (warning,) = route(edge, [ingress("www"), ingress("admin", annotations=ON_LAN)], **WAN)["warnings"]
    assert f"such as {ADMIN} (Ingress/shop/admin)" in warning


def test_an_account_that_loses_sight_of_other_namespaces_opens_nothing_and_says_so(edge, cluster, monkeypatch):
    cluster.apply(*crds(EXPERIMENTAL))
    cluster.apply(ingress("wide", "*.example.com"), ingress("admin", namespace="office"))
    options = {**WAN, "ingress_enabled": True, "ingress_backend": "one", "ingress_namespaces": "shop"}
    with monkeypatch.context() as shipped_rights:
        for name, value in account_environment(cluster).items():
            shipped_rights.setenv(name, value)
        assert sync(edge, **options)["warnings"] == []
    rbac = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": ["networking.k8s.io"], "resources": ["ingresses"], "verbs": ["list"]}]
    binding = {"roleRef": {"kind": "Role", "name": "own"}, "subjects": [{"kind": "User", "name": "reader"}]}
    cluster.apply(make(f"{rbac}/v1", "Role", "own", "shop", rules=rules))
    cluster.apply(make(f"{rbac}/v1", "RoleBinding", "own", "shop", **binding))
    rules = [{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]
    cluster.apply(make(f"{rbac}/v1", "Role", "own", "kube-system", rules=rules))
    cluster.apply(make(f"{rbac}/v1", "RoleBinding", "own", "kube-system", **binding))
    confined = cluster.kubeconfig_for("reader")
    (warning,) = sync(edge, kubeconfig=str(confined), ingress_sources="ingresses", **options)["warnings"]
    assert "cannot see" in warning
    assert (open_on_wan(edge, ADMIN), open_on_wan(edge, "www.example.com")) == ([], ["/"])


def test_no_request_reaches_a_host_on_a_frontend_that_no_object_put_it_on(edge):
    names = [f"{label}.example.com" for label in ("a", "b", "c", "x.a", "y.a", "z.y.a")]
    asked_hosts = [*names, "q.example.com", "q.a.example.com", "example.org"]
    reached = refused = 0
    for seed in range(12):
        chance = random.Random(seed)
        objects, wishes = [GATEWAY], []
        for number in range(chance.randint(6, 14)):
            manifest, wish = _generated(chance, f"o{number}", [*names, "*.example.com", "*.a.example.com", ""])
            objects.append(manifest)
            wishes += [wish] if wish else []
        options = {**SNI, **CATCH_ALLS, "ingress_frontends": "wan,sni", "ingress_classes": "outer,example"}
        route(edge, objects, **options, ingress_label_selector="!hidden", ingress_whole_hosts=seed % 3 == 0)
        for host in asked_hosts:
            paths = ["/", "/p/x", "/other", f"{CHALLENGE}/../../../x"]
            got = {
                "wan": open_on_wan(edge, host, *paths),
                "lan": [path for path in paths if served(edge, host, path) != UNROUTED],
                "sni": passes_through(edge, host),
            }
            # The controller gives a request to the objects whose name fits it most closely.
            closest = max((_fit(wanted, host) for wanted, _frontends in wishes), default=0)
            allowed = {one for wanted, on in wishes if closest and _fit(wanted, host) == closest for one in on}
            for frontend in got:
                if frontend not in allowed and closest > 1:
                    assert not got[frontend], (seed, host, frontend)
                    refused += 1
                reached += bool(got[frontend])
    assert min(reached, refused) > 50


def _generated(chance, name, hosts):
    """An object, and unless it is a solver, its host with the frontends that it may be on."""
    host = chance.choice(hosts)
    if host[:1].isalpha() and chance.random() < 0.2:
        return chance.choice([solver, solver_route])(host, name=f"cm-acme-http-solver-{name}"), None
    way, frontends = chance.choice(
        [
            *[({}, {"wan", "sni"})] * 3,
            ({"annotations": ON_LAN}, {"lan"}),
            ({"annotations": ON_WAN}, {"wan"}),
            ({"annotations": OPTED_OUT}, set()),
            ({"labels": {"hidden": "yes"}}, set()),
        ]
    )
    way = {**way, "namespace": chance.choice(["shop", "blog"])}
    if chance.random() < 0.3:
        path = chance.choice(["/", "/p", ("/p/.*", "RegularExpression")])
        manifest = http_route(name, [host] if host else [], path, section=chance.choice([None, "http"]), **way)
        return manifest, (host.replace("*", "**"), frontends)
    path = chance.choice([("/", "Prefix"), ("/p", "Prefix"), ("/p", "ImplementationSpecific")])
    chosen = chance.random() < 0.85
    manifest = ingress(name, (host, *path), ingressClassName="outer" if chosen else "inner", **way)
    return manifest, (host, frontends if chosen else set())


def _fit(wanted, host):
    """0 if the name does not match, 1 for no name at all, and higher the more specific it is."""
    if wanted in (host, ""):
        return 100 if wanted else 1
    if wanted.startswith("**") and host.endswith(wanted[2:]):
        return 2 * wanted.count(".")
    return 2 * wanted.count(".") + 1 if wanted == "*." + host.partition(".")[2] else 0


def test_an_ingress_is_not_routed_while_its_template_is_disabled(edge):
    objects = [
        ingress("admin", annotations={f"{PROXY}frontendDefinitionTemplate": "{}"}),
        ingress("wide", "*.example.com"),
    ]
    route(edge, objects, ingress_trusted_namespaces="shop")
    edge.configure(lambda tree: frontends_of(tree)[-4].update(status="disable"))
    assert skips(route(edge, objects, ingress_trusted_namespaces="shop")) == [("Ingress/shop/admin", ADMIN, "denied")]
    assert served(edge, ADMIN) == UNROUTED


def test_another_owners_routes_on_a_frontend_that_the_operator_disabled_stop_no_run(edge):
    created = [{"name": "web", "listen": [{"address": "lan", "port": 8080}]}]
    options = {"ingress_frontends": "web", "ingress_create_frontends": created}
    route(edge, [ingress("app")], **options)
    route(edge, [ingress("blog")], owner="other", ingress_frontends="web")
    edge.configure(lambda tree: frontends_of(tree)[4].update(status="disable"))
    assert "keep it listening" in " ".join(route(edge, [ingress("app")], **options)["warnings"])
    route(edge, [ingress("blog")], owner="other", ingress_frontends="web")
    with pytest.raises(ConnectionRefusedError):
        served(edge, "app.example.com", port=8080)


NGINX = "nginx.ingress.kubernetes.io/"
PRIVATE_ADMIN, HOOKS = ingress("admin", annotations=ON_LAN), (ADMIN, "/hooks", "ImplementationSpecific")
WIDENED_NEIGHBOURS = {
    "under a wildcard": [ingress("all", "*.example.com", annotations=ON_LAN), ingress("hooks", HOOKS)],
    "a wildcard under a deeper one": [
        http_route("all", ["*.example.com"], annotations=ON_LAN),
        ingress("hooks", ("*.example.com", *HOOKS[1:])),
    ],
    "an alias": [
        ingress("inner", annotations=ON_LAN),
        ingress("hooks", ("inner.example.com", *HOOKS[1:]), annotations={f"{NGINX}server-alias": ADMIN}),
    ],
    "the root alone": [
        PRIVATE_ADMIN,
        ingress("hooks", (ADMIN, "/$"), (ADMIN, "/hooks/[a-z]"), annotations={f"{NGINX}use-regex": "true"}),
    ],
    "part of an element": [PRIVATE_ADMIN, ingress("hooks", (ADMIN, "/hooks/x[0-9]*", "ImplementationSpecific"))],
    "a host in spec.tls": [
        ingress("admin", "", annotations=ON_LAN, tls=[{"hosts": [ADMIN]}]),
        ingress("hooks", HOOKS, "*.example.com"),
    ],
}


@pytest.mark.parametrize("case", WIDENED_NEIGHBOURS)
def test_a_public_path_opens_no_more_of_a_private_host_than_itself(edge, case):
    route(edge, [GATEWAY, *WIDENED_NEIGHBOURS[case]], **{**SNI, "ingress_frontends": "wan,sni"})
    assert open_on_wan(edge, ADMIN, "/login", "/hooks/x", "/hooks/../login") == ["/hooks/x"]
    assert not passes_through(edge, ADMIN)


def test_a_route_on_the_http_listener_opens_nothing_behind_tls(edge):
    def encrypt(tree):
        pools = tree["installedpackages"]["haproxy"]["ha_pools"]["item"]
        pools[-1]["ha_servers"]["item"][0]["ssl"] = "yes"

    edge.configure(encrypt)
    objects = [
        GATEWAY,
        http_route("admin", [ADMIN], section="https", annotations=ON_LAN),
        http_route("hooks", [ADMIN], "/hooks", section="https"),
        http_route("redirect", [ADMIN], section="http"),
    ]
    route(edge, objects, **{**SNI, "ingress_frontends": "wan,sni", "ingress_backend": "secure2"})
    assert (open_on_wan(edge, ADMIN, "/", "/hooks"), passes_through(edge, ADMIN)) == (["/hooks"], False)


def test_a_faulty_object_narrows_no_neighbour_and_its_widened_route_gives_way_to_a_private_host(edge):
    typo = {"dns.pfsense.org/hostnam": "x.example.com"}
    web = ingress("web", (ADMIN, "/web"), namespace="blog")
    route(edge, [ingress("hooks", HOOKS), web], **WAN)
    faulty_web = ingress("web", (ADMIN, "/web"), namespace="blog", annotations=typo)
    assert not route(edge, [ingress("hooks", HOOKS), faulty_web], **WAN)["changed"]
    objects = [ingress("hooks", HOOKS, annotations=typo), web, PRIVATE_ADMIN]
    assert "removed the route" in " ".join(route(edge, objects, **WAN)["summary"])
    assert open_on_wan(edge, ADMIN, "/login", "/web") == ["/web"]
    assert not route(edge, objects, **WAN)["changed"]


TYPO, ALIAS = {"dns.pfsense.org/hostnam": "x.example.com"}, {f"{NGINX}server-alias": "www.example.com"}
FAULTY_ADMIN = ingress("admin", annotations={**ON_LAN, **TYPO})
FAULTS_BESIDE_A_PRIVATE_HOST = {
    "an alias": [ingress("hooks", HOOKS, annotations={**ALIAS, **TYPO}), PRIVATE_ADMIN],
    "both are faulty": [ingress("hooks", HOOKS, annotations={**ALIAS, **TYPO}), FAULTY_ADMIN],
    "it had another host": [ingress("hooks", HOOKS, annotations=ALIAS), FAULTY_ADMIN],
}


@pytest.mark.parametrize("case", FAULTS_BESIDE_A_PRIVATE_HOST)
def test_no_fault_keeps_a_route_widened_over_a_private_host(edge, case):
    route(edge, [ingress("hooks", HOOKS, annotations=ALIAS), ingress("admin", "x.example.com")], **WAN)
    route(edge, FAULTS_BESIDE_A_PRIVATE_HOST[case], **WAN)
    assert [open_on_wan(edge, host, "/login") for host in (ADMIN, "www.example.com")] == [[], []]
    assert not route(edge, FAULTS_BESIDE_A_PRIVATE_HOST[case], **WAN)["changed"]


def test_a_redirect_that_is_kept_off_costs_a_pending_route_nothing(edge):
    redirect = http_route("redirect", ["*.example.com"], annotations=OPTED_OUT)
    redirect["spec"]["rules"] = [{"filters": [{"type": "RequestRedirect", "requestRedirect": {"scheme": "https"}}]}]
    app = http_route("app", ["app.example.com"], ("/v[0-9]+/.*", "RegularExpression"))
    route(edge, [GATEWAY, redirect, app], **WAN)
    assert not route(edge, [GATEWAY, redirect, {**app, "status": {}}], **WAN)["changed"]
    assert open_on_wan(edge, "app.example.com", "/v1/x")

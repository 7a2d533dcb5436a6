"""What is read of Traefik's routes and their rules."""

import pytest
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.selection import Selection
from ansible_collections.pfkube.edge.plugins.plugin_utils._kube.sources.traefik import TRAEFIK_ROUTES, traefik_routes

from tests.traefik import GROUPS, ingress_route, tcp_route
from tests.unit.kube.objects import from_objects

A, B = "Host(`a.test`)", "Host(`b.test`)"
_SIGNS = {"PathPrefix": "", "Exact": "=", "RegularExpression": "~", "Template": "%"}


@pytest.fixture
def read(tmp_path):
    return lambda *objects: traefik_routes(from_objects(tmp_path, *objects), Selection())


def matches(record):
    return [
        " ".join([one["host"] + _SIGNS[one["path_type"]] + one["path"], *one["conditions"]])
        for one in record["matches"]
    ]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ('Host("A.Test.")', ["a.test/"]),
        ('host("\\x61.test") || HOST("\\142.test") || Hostheader("\\u0063.test")', ["a.test/", "b.test/", "c.test/"]),
        ('Host(`a.test`, "b.test",) && Path(`/x`, `/y`)', ["a.test=/x", "a.test=/y", "b.test=/x", "b.test=/y"]),
        (f"{A} || {B} && PathPrefix(`/x`)", ["a.test/", "b.test/x"]),
        (f"({A} || {B}) && PathPrefix(`/x`)", ["a.test/x", "b.test/x"]),
        (f"\n{A} || // the old name\n  /* and */ {B}\n", ["a.test/", "b.test/"]),
        (f"({A} || {B}) && !{B}", ["a.test/"]),
        (f"{A} && !{B}", ["a.test/"]),
        (f"!!{A}", ["a.test/"]),
        (f"!(!{A} || !PathPrefix(`/x`))", ["a.test/x"]),
        (f"!(!{A} && !{B})", ["a.test/", "b.test/"]),
        ("Host(`a.test`, `b.test`, `c.test`) && !Host(`a.test`, `c.test`)", ["b.test/"]),
        (f"Host(`*.test`) && {A}", ["a.test/"]),
        (f"Host(`*.test`) && Host(`x.a.test`) || {B}", ["b.test/"]),
        ("Host(`*.test`) && !Host(`x.a.test`)", ["*.test/"]),
        ("PathPrefix(`/dashboard`) || Host(`*`) && PathPrefix(`/api`)", ["/dashboard", "/api"]),
        (f"{A} && PathPrefix(`/x`) && (PathPrefix(`/x/y`) || Path(`/x`) || Path(`/z`))", ["a.test/x/y", "a.test=/x"]),
        (f"{A} && PathPrefix(`/x`, `/y`, `/z`) && !PathPrefix(`/x/in`, `/y`)", ["a.test/x !PathPrefix", "a.test/z"]),
        (f"{A} && !Path(`/`)", ["a.test/ !Path"]),
        (f"{A} && PathRegexp(`^/(x|y)`)", ["a.test~^/(x|y)"]),
        (f"{A} && PathRegexp(`png$`) && PathPrefix(`/x`)", ["a.test/x PathRegexp"]),
        (f"{A} && Path(`/users/{{id:[0-9]+}}`)", ["a.test%/users/{id:[0-9]+}"]),
        (f"{A} && Method(`GET`, `PUT`) && !ClientIP(`192.0.2.0/24`)", ["a.test/ !ClientIP Method"]),
        (f'{A} && Header(`X`, "{B} || \\"")', ["a.test/ Header"]),
    ],
)
def test_a_rule_gives_what_it_matches_and_no_more(read, rule, expected):
    (record,) = read(ingress_route("app", rule))
    assert (matches(record), record["unread"], record["problems"]) == (expected, [], [])


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("Host('a.test')", 'stray "\'" at character 6; values go in a pair of backticks or double quotes'),
        ("Host(`a.test)", "stray '`'"),
        (f"{A} &&", "ends where it needs a matcher"),
        (f"({A}", "ends where it needs &&, || or ')'"),
        (f"{A})", "has ')' at character 15"),
        (f"{A} & Path(`/x`)", "stray '&'"),
        (f"{A} Path(`/x`)", "where it needs &&, || or its end"),
        (f"{A}\n&& Path(`/x`)", "line break before character 16"),
        (f"{A} && PathStrip(`/x`)", "the matcher 'PathStrip', which is not one of"),
        (f"{A} || HostSNI(`a.test`)", "the matcher 'HostSNI'"),
        (f"{A} && Path()", "needs a value"),
        (f"{A} && Path(``)", "an empty value"),
        (f"{A} && Path(`x`)", "does not start with /"),
        (f'{A} && PathRegexp("\\.png")', "unknown escape"),
        (f"{A} && Header(`X`)", "gives Header 1 values, and it takes 2"),
        (f"{A} || Host(`ü.`)", "xn-- form"),
        (f"{A} && !{A}", "matches no request"),
        (f"{A} && Path(`/x`) && Path(`/y`)", "matches no request"),
        (f"{A} && Path(`/{'x' * 1000}`)", "more than 1,000 characters"),
        ("(" * 40_000 + A + ")" * 40_000, "more than 50 deep"),
        (" && ".join([A, *["(Path(`/x`) || Method(`GET`))"] * 2000]), "past 20,000 tests"),
        (f"{A} && " + "/* " * 30_000, "stray '/'"),
    ],
    ids=lambda value: value[:40],
)
def test_a_faulty_rule_gives_its_reason_and_no_match_and_the_next_rule_is_read(read, rule, words):
    (record,) = read(ingress_route("app", rule, B))
    (unread,) = record["unread"]
    assert unread["reason"].startswith("spec.routes[0].match ") and words in unread["reason"]
    assert (unread["faulty"], unread["hosts"], matches(record)) == (True, ["a.test"], ["b.test/"])


@pytest.mark.parametrize(
    ("rule", "hosts"),
    [
        (r"HostRegexp(`^[a-z]+\.in\.example\.com$`)", ["*.in.example.com"]),
        ("HostRegexp(`{name:[a-z.]+}.example.com`)", ["*.example.com"]),
        (r"HostRegexp(`^app\.example\.com$`)", ["app.example.com"]),
        ("HostRegexp(`.+`)", []),
        (f"{A} && !HostRegexp(`^a`)", ["a.test"]),
        (f"!{A}", []),
        (f"Host(`*.test`) && !{A}", ["*.test"]),
        ("Host(`192.0.2.1`)", []),
        ("Host(`a.test,c.test`)", []),
        ("Host(`.`)", []),
    ],
)
def test_an_alternative_that_only_traefik_can_follow_is_left_out_alone(read, rule, hosts):
    (record,) = read(ingress_route("app", f"{rule} || {B}"))
    assert [(one["faulty"], one["hosts"]) for one in record["unread"]] == [(False, hosts)]
    assert matches(record) == ["b.test/"]


def test_the_limits_are_for_the_whole_object(read):
    costly = " && ".join([A, *["Path(`/x`, `/y`)"] * 10])
    (record,) = read(ingress_route("app", costly, costly))
    assert [one["reason"][:45] for one in record["unread"]] == ["spec.routes[1].match takes the object past 20"]
    (record,) = read(ingress_route("app", *[A + " " * 200] * 500))
    assert record["problems"] == ["spec.routes has 107,000 characters in its rules, and the limit is 100,000"]
    assert (record["matches"], record["unread"][0]["hosts"]) == ([], ["a.test"])
    (record,) = read(ingress_route("app", *[f"Host('h{number}.test')" for number in range(500)]))
    assert (len(record["unread"]), sum(len(one["hosts"]) for one in record["unread"])) == (21, 500)


def test_a_tcp_route_has_its_own_matchers(read):
    (record,) = read(tcp_route("db", "HostSNI(`a.test`, `b.test`) && ALPN(`h2`)", "HostSNI(`*`)", "Host(`c.test`)"))
    assert (matches(record), record["hosts"]) == (["a.test/ ALPN", "b.test/ ALPN", "/"], ["a.test", "b.test"])
    assert [one["faulty"] for one in record["unread"]] == [True]


def test_both_groups_are_read_and_the_newer_wins(read):
    old = {"group": GROUPS[1]}
    found = read(ingress_route("app", A), ingress_route("app", B, **old), tcp_route("app", **old))
    assert [(one["source"], one["hosts"]) for one in found] == [
        ("IngressRoute/shop/app", ["a.test"]),
        ("IngressRouteTCP/shop/app", ["app.example.com"]),
    ]


def test_the_record_has_the_class_the_entry_points_and_the_secret(read):
    keys = ("ingress_class", "entry_points", "tls", "tls_secret", "tls_passthrough", "redirects_to_https")
    found = read(
        ingress_route("a", entryPoints=["websecure", "web"], tls={"secretName": "a-tls"}, ingressClassName="outer"),
        ingress_route("b", annotations={"kubernetes.io/ingress.class": "inner"}, to="noop@internal"),
        tcp_route("c", tls={"passthrough": True}),
    )
    assert [[record[key] for key in keys] for record in found] == [
        ["outer", ["web", "websecure"], True, "a-tls", False, False],
        ["inner", [], False, "", False, True],
        ["", [], True, "", True, False],
    ]


def test_the_charts_dashboard_is_of_no_use_until_it_has_a_name(read):
    internal = {"entryPoints": ["traefik"]}
    found = read(
        ingress_route("a", "PathPrefix(`/api`)", **internal),
        ingress_route("b", A, **internal),
        ingress_route("c", "PathPrefix(`/api`)"),
    )
    assert [record["name"] for record in found if TRAEFIK_ROUTES.used_part(record)] == ["b", "c"]


def test_a_child_route_matches_nothing_of_its_own(read):
    (record,) = read(ingress_route("app", A, "PathPrefix(`/x`)", parentRefs=[{"name": "gate"}]))
    assert (record["matches"], [(one["faulty"], one["hosts"]) for one in record["unread"]]) == (
        [],
        [(False, ["a.test"])],
    )


@pytest.mark.parametrize(
    "spec", [None, [], {}, {"routes": "x"}, {"routes": [None]}, {"routes": [{"match": [A]}]}, {"routes": [7], "tls": 1}]
)
def test_a_malformed_object_is_a_record_with_problems(read, spec):
    (record,) = read({**ingress_route("app"), "spec": spec})
    assert record["problems"] and not record["matches"]

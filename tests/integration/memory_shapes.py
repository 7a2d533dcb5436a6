"""Lists whose entries strain PHP's memory in different ways. Each function gives one part of a transaction."""

LONG = ".".join(["a-rather-long-label-" + "x" * 40] * 3)
ENABLE = {"haproxy_settings": {"enable": True}}


def _v4(number):
    # 198.18.0.0/15 is set aside for benchmarks.
    return f"198.{18 + number // 65536}.{number // 256 % 256}.{number % 256}"


def _v6(number):
    return f"2001:db8:1111:2222:3333:4444:{number // 65536 + 1:x}:{number % 65536 + 1:x}"


def _names(count, addresses, domain="example.com", **options):
    entries = [{"name": f"h{n}.{domain}", "addresses": addresses(n), **options} for n in range(count)]
    return {"dns_overrides": entries}


def small_names(count):
    return _names(count, lambda n: [_v4(n)])


def long_names(count):
    return _names(count, lambda n: [_v6(n)], f"{LONG}.example.com")


def shared_addresses(count):
    return _names(count, lambda n: [_v4(k) for k in range(100)])


def own_addresses(count):
    return _names(count, lambda n: [_v6(100 * n + k) for k in range(100)])


def long_aliases(count):
    part = _names(count, lambda n: [_v4(10 * n + k) for k in range(10)])
    for entry in part["dns_overrides"]:
        entry["aliases"] = [f"a{k}.{LONG}.{entry['name']}" for k in range(20)]
    return part


def wildcards(count):
    return {"dns_overrides": [{"name": f"*.z{n}.example.com", "addresses": [_v4(n)]} for n in range(count)]}


def _backend(name, servers=1, **options):
    rows = [{"name": f"s{k}", "address": _v4(k), "port": 80} for k in range(servers)]
    return {"name": name, "check": "none", "servers": rows, **options}


def _served(backends):
    actions = [{"backend": backend["name"], "condition": "always"} for backend in backends]
    acls = [{"name": "always", "expression": "custom", "value": "always_true"}]
    frontend = {"name": "web", "listen": [{"address": "lan", "port": 80}], "acls": acls, "actions": actions}
    return {**ENABLE, "haproxy_backends": backends, "haproxy_frontends": [frontend]}


def many_servers(count):
    return _served([_backend(f"b{n}", 200) for n in range(count)])


def many_backends(count):
    return _served([_backend(f"b{n}") for n in range(count)])


def long_text(count):
    return _served([_backend(f"b{n}", advanced="\n".join([f"# {LONG}"] * 250)) for n in range(count)])


def short_lines(count):
    return _served([_backend(f"b{n}", advanced="\n".join(["#a"] * 2000)) for n in range(count)])


def repeated_text(count):
    """pfSense writes these words once for each server."""
    return _served([_backend(f"b{n}", 100, server_options=" ".join(["rise 0000000002"] * 20)) for n in range(count)])


def long_descriptions(count):
    return _names(count, lambda n: [_v4(n)], description="x" * 2000)


def routes(count):
    listed = [{"frontend": "web", "host": f"h{n}.example.com", "backend": "b"} for n in range(count)]
    sources = [{**route, "source": f"Ingress/shop/h{n}"} for n, route in enumerate(listed)]
    return {**_served([_backend("b")]), "haproxy_routes": sources}


def long_routes(count):
    part = routes(count)
    for route in part["haproxy_routes"]:
        route.update(host=f"{LONG}.{route['host']}", path=f"/{'p' * 200}")
    return part


def peers(count):
    settings = {"enable": True, "asn": 64512}
    return {"bgp_settings": settings, "bgp_peers": [{"peer": _v4(n + 1), "remote_as": 64513} for n in range(count)]}


def one_address(count):
    return _names(count, lambda n: [_v4(1)])

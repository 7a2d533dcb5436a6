"""What pressing Save on an unedited host override does in the GUI."""

import ipaddress


class PageRefused(Exception):
    """The page shows an error, and saves nothing."""


def _family(text):
    try:
        return ipaddress.ip_address(text).version
    except ValueError:
        return None


def save_override(tree, resolver, override, profile):
    """Changes a config in place. The entry is rebuilt from the form, so its other fields go."""
    overrides = tree[resolver]["hosts"]
    form = {field: override.get(field, "") for field in ("host", "domain", "ip", "descr")}
    if not all(map(_family, form["ip"].split(",") if resolver == "unbound" else [form["ip"]])):
        raise PageRefused(f"{form['ip']} is no address")
    for other in overrides:
        same_name = all(other.get(field, "") == form[field] for field in ("host", "domain"))
        if other != override and same_name and _family(form["ip"]) and _family(form["ip"]) == _family(other["ip"]):
            raise PageRefused("the name has another override of that family")

    rows = (override.get("aliases") or {}).get("item", [])
    aliases = [{field: row.get(field, "") for field in ("host", "domain", "description")} for row in rows]
    if any("." in named["host"] for named in (form, *aliases)):
        raise PageRefused("a host part has a dot")
    # Only the newest resolver's page looks past a first row that has no host part.
    if aliases and aliases[0]["host"] in ("", "0") and (resolver == "dnsmasq" or profile == "2.7"):
        aliases = []
    overrides[overrides.index(override)] = {**form, "aliases": {"item": aliases} if aliases else ""}
    if resolver == "unbound":
        overrides.sort(key=lambda one: one.get("host", "").lower())

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The files that Unbound includes besides pfSense's host entries: leases, VPN clients and blocklists.

require_once __DIR__ . '/resolver.php';
require_once __DIR__ . '/unbound_data.php';

class PfkubeUnboundIncludes {
    const FOLDER = '/var/unbound';
    const LEASES = '~/(dhcpleases_entries|leases/[^/]*|openvpn\.[^/]*)\.conf$~';
    const DIRECTIVE = '/(local-zone|local-data|include|include-toplevel):\s*(?|"([^"]*)"|\'([^\']*)\'|(\S+))[ \t"]*'
        . '(\w*)(?![\w:-])/';
    private $main;

    function __construct($main) { $this->main = $main; }

    static function files($pattern) {
        return glob($pattern[0] === '/' ? $pattern : self::FOLDER . "/{$pattern}") ?: [];
    }

    // Each zone and record as [file, 'zone' or 'data', name, the zone's type or the whole record].
    function each($lines = null, $file = '', $depth = 0) {
        $in_view = false;
        foreach ($lines ?? explode("\n", $this->main) as $line) {
            if (preg_match('/^\s*(view|server):/', $line, $clause)) $in_view = $clause[1] === 'view';
            // pfBlockerNG puts a zone and its record on one line.
            if ($in_view || !preg_match_all(self::DIRECTIVE, explode('#', $line)[0], $found, PREG_SET_ORDER)) continue;
            foreach ($found as [, $directive, $value, $type]) {
                if ($directive === 'include' || $directive === 'include-toplevel') {
                    if ($value === '' || $depth >= 4) continue;
                    foreach (self::files($value) as $inner) {
                        if ($inner === self::FOLDER . '/host_entries.conf') continue;
                        yield from $this->each(pfkube_lines($inner), $inner, $depth + 1);
                    }
                } elseif ($file !== '') {
                    $name = PfkubeResolver::name((string) strtok($value, " \t"));
                    yield $directive === 'local-zone' ? [$file, 'zone', $name, $type] : [$file, 'data', $name, $value];
                }
            }
        }
    }

    // pfBlockerNG's Python mode keeps its lists apart, and Unbound asks it only for names that have no local data.
    private function python_lists() {
        if (!preg_match('/^\s*python-script:.*pfb_unbound/m', $this->main)) return;
        foreach (['data' => 'name', 'zone' => 'zone'] as $list => $kind) {
            $file = self::FOLDER . "/pfb_py_{$list}.txt";
            foreach (pfkube_lines($file) as $line) yield [$file, $kind, strtolower(explode(',', $line)[1] ?? '')];
        }
    }

    // $data is what the other files hold. $redirects: zone => the wanted name or wildcard that makes it a redirect.
    function tell($claims, $data, $redirects) {
        $closed = $inhabited = $below = $own_zones = [];
        foreach ($this->each() as [$file, $kind, $name, $value]) {
            $place = preg_match(self::LEASES, $file) ? PfkubeResolver::DHCP : $file;
            if ($kind === 'data') {
                if ($claims->within($name) && preg_match('/\s(A|AAAA|CNAME)\s+(\S+)\s*$/i', $value, $found)) {
                    $claims->record($name, PfkubeResolver::address_record($found[2]), $place);
                }
                foreach (PfkubeClaims::lineage($name) as $zone) {
                    if ($claims->within($zone)) $inhabited[$zone] = true;
                }
            } elseif (preg_match('/redirect$|^always_|^block_/', $value)) {
                foreach ($claims->within($name) as $key) {
                    $claims->reasons[$key] = "it lies in the {$value} zone {$name} of {$file}; take it off that list";
                }
            } elseif (preg_match('/^(static|refuse|deny|inform_deny)$/', $value) && $claims->within($name)) {
                $closed[$name] = [$value, $file];
            }
            $zone = $redirects ? PfkubeUnboundData::zone_of($name, $data->zones) : null;
            if (!isset($redirects[$zone ?? '']) || ($kind === 'data' && $name === $zone)) continue;
            $reason = "{$place} has the name {$name}; remove it there, or choose another name";
            if ($name === $zone || $claims->from_cluster($redirects[$zone])) {
                $claims->reasons[$redirects[$zone]] = $reason;
            } elseif ($kind === 'zone') {
                $own_zones[$name] = true;
            } else {
                $below[$name] = [$redirects[$zone], $reason];
            }
        }
        // Unbound does not start with data below a wildcard, unless that has a zone of its own.
        foreach ($below as $name => [$key, $reason]) {
            if (PfkubeUnboundData::zone_of((string) $name, $own_zones) === null) $claims->reasons[$key] = $reason;
        }
        // Such a zone with no data is how some lists block a domain. With data, it is a domain of the operator's.
        $inhabited += PfkubeResolver::own_domains();
        foreach (array_diff_key($closed, $inhabited) as $zone => [$type, $file]) {
            foreach (array_filter($claims->within($zone), [$claims, 'from_cluster']) as $key) {
                $claims->reasons[$key] = "it lies in the {$type} zone {$zone} of {$file}; take it off that list";
            }
        }
        foreach ($this->python_lists() as [$file, $kind, $name]) {
            $keys = $kind === 'zone' ? $claims->within($name) : [$name];
            $zone = $redirects ? PfkubeUnboundData::zone_of($name, $data->zones) : null;
            if (isset($redirects[$zone ?? ''])) $keys[] = $redirects[$zone];
            foreach (array_filter($keys, [$claims, 'from_cluster']) as $key) {
                $claims->reasons[$key] = "{$file} blocks {$name}; take it off that list";
            }
        }
    }
}

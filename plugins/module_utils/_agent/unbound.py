# SPDX-License-Identifier: GPL-3.0-or-later
"""The agent's piece for Unbound: changes records in the running daemon, and keeps its files in step."""

from __future__ import annotations

from .resolver import RESOLVER
from .unbound_control import UNBOUND_CONTROL

_FILES = r"""
// What Unbound would load from some files: its zones, and its records by name.
class PfkubeUnboundData {
    public $zones = [], $records = [], $other = [];

    function __construct($texts) {
        $pattern = '/^[ \t]*(?:server:[ \t]*)?local-(zone|data|data-ptr):[ \t]*'
            . '(?|"([^"\n]*)"|\'([^\'\n]*)\'|(\S+))[ \t]*(\w*)/m';
        foreach ($texts as $text) {
            // Match by match: all matches at once would take several times the memory.
            $offset = 0;
            while (preg_match($pattern, $text, $found, PREG_OFFSET_CAPTURE, $offset)) {
                $this->add($found[1][0], trim($found[2][0]), $found[3][0]);
                $offset = $found[0][1] + strlen($found[0][0]);
            }
        }
    }

    private function add($directive, $value, $zone_type) {
        $words = preg_split('/\s+/', $value);
        $name = PfkubeResolver::name($words[0]);
        $last = end($words);
        if ($directive === 'zone') {
            $this->zones[$name] = $zone_type;
        } elseif ($directive === 'data-ptr') {
            if (@inet_pton($words[0])) {
                $this->records[self::reverse($words[0])]['PTR ' . PfkubeResolver::name($last)] = true;
            }
        } elseif (preg_match('/\s(A|AAAA)\s+\S+$/i', $value) && @inet_pton($last)) {
            $this->records[$name][PfkubeResolver::address_record($last)] = true;
        } elseif (preg_match('/\sPTR\s+\S+$/i', $value)) {
            $this->records[$name]['PTR ' . PfkubeResolver::name($last)] = true;
        } else {
            $this->other[$name][] = $value;
        }
    }

    static function reverse($address) {
        $packed = inet_pton($address);
        if (strlen($packed) === 4) return implode('.', array_reverse(unpack('C*', $packed))) . '.in-addr.arpa';
        return implode('.', array_reverse(str_split(bin2hex($packed)))) . '.ip6.arpa';
    }

    function lines($name) {
        $lines = $this->other[$name] ?? [];
        foreach (array_keys($this->records[$name] ?? []) as $record) $lines[] = "{$name}. {$record}";
        return $lines;
    }

    function names_that_differ($other) {
        $names = [];
        foreach (array_keys($this->records + $other->records) as $name) {
            if ($name !== '' && ($this->records[$name] ?? []) != ($other->records[$name] ?? [])) {
                $names[] = (string) $name;
            }
        }
        return $names;
    }

    // The closest of the zones at or above a name, or null.
    static function zone_of($name, $zones) {
        for (; $name !== ''; $name = (string) substr((string) strstr($name, '.'), 1)) {
            if (isset($zones[$name])) return $name;
        }
        return null;
    }
}
"""

_UNBOUND = r"""
class PfkubeUnbound extends PfkubeResolver {
    const FOLDER = '/var/unbound';
    const MAIN = '/var/unbound/unbound.conf';
    const HOSTS = '/var/unbound/host_entries.conf';
    const BLOCK = '/# BEGIN pfkube1 wildcards.*?# END pfkube1 wildcards/s';
    // With more changed names than this, several share one swap, which lengthens their moment without a record.
    const MAX_SWAPS = 200;
    private $journal = [], $lost_zone = false;

    function title() { return 'Unbound'; }
    function load() { return pfkube_include('unbound.inc'); }
    function needs() { return array_merge(parent::needs(), ['unbound_add_host_entries', 'unbound_generate_config']); }
    function unapplied_edits() { return is_subsystem_dirty('unbound'); }
    function journal() { return $this->journal; }
    function details() { return ['reload' => $this->lost_zone || !empty($this->unfinished()['zones'])]; }

    protected function listener() {
        $main = pfkube_read(self::MAIN);
        $port = preg_match('/^\s*port:\s*(\d+)/m', $main, $found) ? $found[1] : 53;
        preg_match_all('/^\s*interface:\s*([0-9a-f.:]+)\s*$/m', $main, $found);
        $address = !$found[1] || array_intersect($found[1], ['0.0.0.0', '127.0.0.1']) ? '127.0.0.1' : $found[1][0];
        return (strpos($address, ':') === false ? $address : "[{$address}]") . ":{$port}";
    }

    private static function block($text) {
        return preg_match(self::BLOCK, $text, $found) ? $found[0] : '';
    }

    private static function saved_block() {
        return self::block(base64_decode(pfkube_get('unbound/custom_options') ?: ''));
    }

    // A view's names are apart from all others.
    private static function without_views($text) {
        return preg_replace('/^\s*view:.*?(?=^\s*server:|\z)/ms', '', $text);
    }

    private static function included_files($main) {
        preg_match_all('/^[^#\n]*include:\s*"?([^"\s]+)/m', $main, $found);
        return array_merge([], ...array_map(function ($pattern) { return glob($pattern) ?: []; }, $found[1]));
    }

    // The files of leases and VPN clients share names with ours, and a removal would drop their records too.
    private static function data($main, $hosts) {
        $main = self::without_views($main);
        $leases = preg_grep('~/(dhcpleases_entries|leases/[^/]*|openvpn\.[^/]*)\.conf$~', self::included_files($main));
        return new PfkubeUnboundData(array_merge([$main, $hosts], array_map('pfkube_read', $leases)));
    }

    // The main file as it would be with the wildcards that are saved.
    private static function with_saved_block($main) {
        return preg_replace(self::BLOCK, '', $main) . "\n" . self::saved_block() . "\n";
    }

    private static function on_disk() {
        return self::data(pfkube_read(self::MAIN), pfkube_read(self::HOSTS));
    }

    private function our_wildcards() {
        preg_match_all('/^# (.*)\nlocal-zone: "(\S+)\." redirect/m', self::saved_block(), $found, PREG_SET_ORDER);
        return array_column(array_filter($found, function ($match) { return $this->is_ours($match[1]); }), 2);
    }

    private static function questions($names) {
        $questions = [];
        foreach ($names as $name) {
            $types = preg_match('/\.(in-addr|ip6)\.arpa$/', $name) ? ['PTR'] : ['A', 'AAAA'];
            foreach ($types as $type) $questions[] = [(string) $name, $type];
        }
        return $questions;
    }

    function drift() {
        $wanted = $this->our_records();
        $wildcards = $this->our_wildcards();
        if (!$wanted && !$wildcards) return [];
        $others = self::data(self::with_saved_block(pfkube_read(self::MAIN)), '')->records;
        $probes = [];
        foreach ($wildcards as $zone) {
            $wanted[$zone] = $wanted[$zone] ?? [];
            $probes[$zone] = "*.{$zone}";
        }
        $disk = self::on_disk()->records;
        $answers = $this->ask(self::questions(array_merge(array_keys($wanted), array_values($probes))));
        $drift = [];
        foreach ($wanted as $name => $records) {
            $records += $others[$name] ?? [];
            $lost = $answers && isset($probes[$name])
                && (!$answers[$name] || $answers[$probes[$name]] != $answers[$name]);
            $this->lost_zone = $this->lost_zone || $lost;
            if ($lost || $records != ($disk[$name] ?? []) || ($answers && $records != $answers[$name])) {
                $drift[] = (string) $name;
            }
        }
        return $drift;
    }

    function check() {
        $main = pfkube_read(self::MAIN);
        if ($this->state() === 'disabled' || $main === '') return;
        $scratch = self::FOLDER . '/pfkube';
        try {
            unbound_add_host_entries('/pfkube');
            $planned = self::with_saved_block($main);
            $new = self::data($planned, pfkube_read("{$scratch}/host_entries.conf"));
            $this->refuse_unservable(self::without_views($main), $new);
            $trial = "{$scratch}/unbound.conf";
            // The check would run the Python script beside the daemon, and a blocker's loads all of its lists.
            $planned = preg_replace('/^(\s*module-config:.*?)python /m', '$1', $planned);
            file_put_contents($trial, str_replace(self::HOSTS, "{$scratch}/host_entries.conf", $planned));
            [$code, $output] = pfkube_exec(['/usr/local/sbin/unbound-checkconf', $trial], self::FOLDER);
        } finally {
            pfkube_remove_folder($scratch);
        }
        if ($code !== 0) throw new PfkubeFailure("Unbound rejects the new config:\n" . substr($output, -2000));
        $old = self::on_disk();
        $earlier = $this->unfinished() ?? [];
        $this->journal = [
            'names' => array_values(array_unique(array_merge($earlier['names'] ?? [], $old->names_that_differ($new)))),
            'zones' => !empty($earlier['zones']) || $old->zones != $new->zones,
        ];
    }

    // New names that clash with what only the firewall knows: DHCP hosts, and the zones of an included blocklist.
    private function refuse_unservable($main, $new) {
        $reasons = $above = [];
        $added = array_fill_keys($this->job['added'], []);
        foreach (pfkube_rows(pfkube_get('unbound/hosts')) as $host) {
            $name = self::name(($host['host'] ?? '') . '.' . ($host['domain'] ?? ''));
            if (!isset($added[$name])) continue;
            $own = array_fill_keys(array_map([$this, 'address_record'], explode(',', $host['ip'])), true);
            if (array_diff_key($new->records[$name] ?? [], $own)) {
                $reasons[$name] = 'a DHCP host or VPN client has that name; rename one of them';
            }
            for ($zone = $name; $zone !== ''; $zone = (string) substr((string) strstr($zone, '.'), 1)) {
                $above[$zone][] = $name;
                if (isset($new->zones[$zone])) break;
            }
        }
        $wildcards = array_fill_keys($this->job['new_wildcards'], true);
        $blocking = '/^\s*local-zone:\s*"?([^"\s]+?)\.?"?\s+(\w*redirect|always_\w+)/';
        $covered = '';
        foreach ($above || $wildcards ? array_diff(self::included_files($main), [self::HOSTS]) : [] as $file) {
            foreach (pfkube_lines($file) as $line) {
                foreach (preg_match($blocking, $line, $zone) ? $above[strtolower($zone[1])] ?? [] : [] as $name) {
                    $reasons[$name] = "it lies in the {$zone[2]} zone {$zone[1]} of {$file}; take it off that list";
                }
                foreach ($wildcards as $apex => $wanted) $covered .= stripos($line, $apex) ? "{$line}\n" : '';
            }
        }
        // Unbound does not start with data below a wildcard, unless that has a zone of its own.
        $included = new PfkubeUnboundData([$covered]);
        foreach (array_keys($new->records + $included->records + $included->other + $included->zones) as $name) {
            $zone = PfkubeUnboundData::zone_of((string) $name, $new->zones + $included->zones);
            if (isset($wildcards[$zone ?? '']) && ($zone !== $name || isset($included->zones[$zone]))) {
                $reasons["*.{$zone}"] = "DHCP or a file that Unbound includes defines {$name}; remove it there";
            }
        }
        if ($reasons) throw new PfkubeRefusal('unbound_overrides', 'conflict', $reasons);
    }

    function apply() {
        $state = $this->state();
        if ($state === 'disabled') return;
        $old = self::on_disk();
        $this->write_files();
        if ($state !== 'running') return;
        $new = self::on_disk();
        $names = array_merge($old->names_that_differ($new), $this->journal['names'] ?? []);
        foreach ($this->job['drift'] as $name) {
            $names[] = $name;
            foreach (array_keys($new->records[$name] ?? []) as $record) {
                $names[] = PfkubeUnboundData::reverse(substr(strstr($record, ' '), 1));
            }
        }
        $names = array_values(array_unique($names));
        // Unbound before 1.21 hides other names when a zone is added while it runs.
        if (array_diff_assoc($new->zones, $old->zones) || !empty($this->job['reload'])) {
            PfkubeUnboundControl::run(['reload']);
            $this->wait_for(function () { return $this->ask([['localhost', 'A']]) !== null; });
        } else {
            $this->update($names, $old, $new);
        }
        $this->verify($names, $new);
    }

    private function write_files() {
        if (self::block(pfkube_read(self::MAIN)) !== self::saved_block() || !is_file(self::MAIN)) {
            unbound_generate_config();
            return;
        }
        // This line stands there while all outgoing interfaces are down, and only the full generator knows that.
        $refusal = "local-zone: \".\" refuse\n";
        $refusing = strpos(pfkube_read(self::HOSTS), $refusal) === 0;
        unbound_add_host_entries();
        $hosts = pfkube_read(self::HOSTS);
        if ($refusing && strpos($hosts, $refusal) !== 0) file_put_contents(self::HOSTS, $refusal . $hosts);
    }

    private function update($names, $old, $new) {
        foreach (array_diff_key($old->zones, $new->zones) as $zone => $type) {
            // The zone of a name that outlives its wildcard stays: removing it would drop the name for a moment.
            if ($type === 'transparent' && isset($new->records[$zone])) continue;
            PfkubeUnboundControl::run(['local_zone_remove', "{$zone}."]);
            $names[] = (string) $zone;
        }
        $live = $this->ask(self::questions($names)) ?? $old->records;
        $additions = $swaps = $removals = [];
        foreach (array_unique($names) as $name) {
            $lines = $new->lines($name);
            if (!$lines) {
                $removals[] = "{$name}.";
            } elseif (array_diff_key($live[$name] ?? [], $new->records[$name] ?? [])) {
                $swaps["{$name}."] = $lines;
            } else {
                array_push($additions, ...$lines);
            }
        }
        foreach (array_chunk($swaps, (int) ceil(count($swaps) / self::MAX_SWAPS) ?: 1, true) as $chunk) {
            $lines = array_merge(...array_values($chunk));
            PfkubeUnboundControl::swap(array_keys($chunk), $lines);
            // A swap does not read Unbound's replies. Adding a record twice is harmless, and shows any error.
            array_push($additions, ...$lines);
        }
        PfkubeUnboundControl::run(['local_datas'], $additions);
        PfkubeUnboundControl::run(['local_datas_remove'], $removals);
    }

    private function verify($names, $new) {
        $answers = $this->ask(self::questions($names));
        if ($answers === null) {
            PfkubeUnboundControl::run(['status']);
            $this->warn_unconfirmed();
            return;
        }
        $wrong = array_filter($names, function ($name) use ($answers, $new) {
            $zone = PfkubeUnboundData::zone_of($name, $new->zones);
            $redirected = $zone !== null && $new->zones[$zone] === 'redirect';
            return $answers[$name] != ($new->records[$redirected ? $zone : $name] ?? []);
        });
        // Only a name that the change gives an address can fail it. A blocklist, say, may answer for any other.
        $failed = array_filter(array_intersect($wrong, $this->journal['names'] ?? []), function ($name) use ($new) {
            return preg_grep('/^A/', array_keys($new->records[$name] ?? []));
        });
        if ($failed) $this->fail_for($failed);
        if ($wrong) {
            $this->warnings[] = 'Unbound answers otherwise than saved for ' . self::some($wrong)
                . '. Look for a blocklist, a view or a zone that covers it.';
        }
    }
}
PfkubeAgent::$services['unbound'] = new PfkubeUnbound();
"""

UNBOUND_AGENT = (RESOLVER, UNBOUND_CONTROL, _FILES, _UNBOUND)

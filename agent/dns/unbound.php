<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Unbound: changes records in the running daemon, and keeps its files in step.

require_once __DIR__ . '/resolver.php';
require_once __DIR__ . '/unbound_control.php';
require_once __DIR__ . '/unbound_data.php';
require_once __DIR__ . '/unbound_includes.php';

class PfkubeUnbound extends PfkubeResolver {
    const FOLDER = PfkubeUnboundIncludes::FOLDER;
    const MAIN = self::FOLDER . '/unbound.conf';
    const HOSTS = self::FOLDER . '/host_entries.conf';
    const BLOCK = '/# BEGIN pfkube1 wildcards.*?# END pfkube1 wildcards/s';
    // With more changed names than this, several share one swap, which lengthens their moment without a record.
    const MAX_SWAPS = 200;
    private $journal = [], $lost_zone = false, $planned = null;

    function title() { return 'Unbound'; }
    function load() { return pfkube_include('unbound.inc'); }
    function needs() { return array_merge(parent::needs(), ['unbound_add_host_entries', 'unbound_generate_config']); }
    function unapplied_edits() { return is_subsystem_dirty('unbound'); }
    function journal() { return $this->journal; }

    function details() {
        return parent::details() + ['reload' => $this->lost_zone || !empty($this->unfinished()['zones'])];
    }

    protected function listener() {
        $main = pfkube_read(self::MAIN);
        $port = preg_match('/^\s*port:\s*(\d+)/m', $main, $found) ? $found[1] : 53;
        preg_match_all('/^\s*interface:\s*([0-9a-f.:]+)\s*$/m', $main, $found);
        $address = !$found[1] || array_intersect($found[1], ['0.0.0.0', '127.0.0.1']) ? '127.0.0.1' : $found[1][0];
        return pfkube_host_and_port($address, $port);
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
        $leases = preg_grep(PfkubeUnboundIncludes::LEASES, self::included_files($main));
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
        $drift = $gone = [];
        foreach ($wanted as $name => $records) {
            $records += $others[$name] ?? [];
            $lost = $answers && isset($probes[$name])
                && (!$answers[$name] || $answers[$probes[$name]] != $answers[$name]);
            if ($lost) $gone[] = $probes[$name];
            if ($lost || $records != ($disk[$name] ?? []) || ($answers && $records != $answers[$name])) {
                $drift[] = $probes[$name] ?? (string) $name;
            }
        }
        $drift = $this->without_lost($drift);
        $this->lost_zone = (bool) array_intersect($gone, $drift);
        return array_map(['PfkubeClaims', 'apex'], $drift);
    }

    function check() {
        $main = pfkube_read(self::MAIN);
        if ($this->state() === 'disabled' || $main === '') return;
        $scratch = self::FOLDER . '/pfkube';
        try {
            unbound_add_host_entries('/pfkube');
            $planned = self::with_saved_block($main);
            $new = self::data($planned, pfkube_read("{$scratch}/host_entries.conf"));
            $this->planned = $new;
            $this->refuse_taken_names();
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

    // Clashes with what only the firewall knows: DHCP hosts, and included files such as a blocklist.
    protected function conflicts($wanted) {
        $main = pfkube_read(self::MAIN);
        $data = $this->planned ?? self::on_disk();
        $records = $this->override_records();
        $block = new PfkubeUnboundData([self::saved_block()]);
        foreach ($block->records as $zone => $found) $records["*.{$zone}"] = $found;
        $redirects = [];
        foreach (array_keys($wanted) as $key) {
            $apex = PfkubeClaims::apex($key);
            if (($data->zones[$apex] ?? '') === 'redirect') $redirects[$apex] = (string) $key;
        }
        // The zones that come with our names do not take a name off a blocklist; one of the operator's does.
        $zones = array_diff_key($data->zones, $block->zones, $redirects);
        $claims = new PfkubeClaims($wanted, $records, $zones);
        $this->tell_of_hosts($claims);
        (new PfkubeUnboundIncludes($main))->tell($claims, $data, $redirects);
        if (!$redirects) return $claims->conflicts();
        foreach (array_keys($data->records) as $name) {
            $zone = PfkubeUnboundData::zone_of((string) $name, $data->zones);
            if (isset($redirects[$zone ?? '']) && $zone !== (string) $name) {
                $claims->reasons[$redirects[$zone]] = self::DHCP . " has the name {$name}; rename one of them";
            }
        }
        return $claims->conflicts();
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
        $zones = [];
        foreach (array_diff_key($old->zones, $new->zones) as $zone => $type) {
            // The zone of a name that outlives its wildcard stays: removing it would drop the name for a moment.
            if ($type === 'transparent' && isset($new->records[$zone])) continue;
            $zones[] = "{$zone}.";
            $names[] = (string) $zone;
        }
        PfkubeUnboundControl::run(['local_zones_remove'], $zones);
        $live = $this->ask(self::questions($names)) ?? $old->records;
        // A name is dropped with all its records, so those that an included file gives it must be put back.
        $dropping = array_flip(array_filter($names, function ($name) use ($live, $new) {
            return !$new->lines($name) || array_diff_key($live[$name] ?? [], $new->records[$name] ?? []);
        }));
        if ($dropping) {
            $includes = new PfkubeUnboundIncludes(pfkube_read(self::MAIN));
            foreach ($includes->each() as [, $kind, $name, $value]) {
                if ($kind === 'data' && isset($dropping[$name])) $new->add($kind, $value, '');
            }
        }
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
        $names_per_swap = max(1, (int) ceil(count($swaps) / self::MAX_SWAPS));
        foreach (array_chunk($swaps, $names_per_swap, true) as $chunk) {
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

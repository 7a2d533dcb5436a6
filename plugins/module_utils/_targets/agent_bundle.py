# SPDX-License-Identifier: GPL-3.0-or-later
# Generated from agent/ by `python3 tools/bundle_agent.py`. Do not edit.
"""The agent's PHP files without their comments, and the files that each one requires."""

from __future__ import annotations

CODE: dict[str, str] = {}
REQUIRES: dict[str, list[str]] = {}

REQUIRES["bgp/bgp.php"] = [
    "core/transaction.php",
]
CODE["bgp/bgp.php"] = r"""
abstract class PfkubeBgp extends PfkubeService {
    private $applied = false;
    abstract protected function is_overridden();
    abstract protected function reload($state);
    abstract protected function disable();
    function needs() { return ['get_carp_interface_status']; }
    function unapplied_edits() { return false; }
    function journal() { return ['peers' => $this->changed('peers'), 'lists' => $this->changed('lists')]; }
    function apply() {
        $state = $this->state();
        $undoing = $this->applied;
        $this->applied = true;
        if ($this->is_overridden()) return;
        if ($state !== 'disabled') {
            $this->reload($state);
        } elseif ($undoing) {
            $this->disable();
        }
    }
    protected function changed($what) {
        $names = array_merge($this->job[$what] ?? [], $this->unfinished()[$what] ?? []);
        return array_values(array_unique(array_map([$this, 'canonical'], $names)));
    }
    protected function entries($section) { return pfkube_rows(pfkube_get("installedpackages/{$section}/config")); }
    protected function setting($section, $key) { return pfkube_get("installedpackages/{$section}/config/0/{$key}"); }
    protected function is_standby($section) {
        $vip = $this->setting($section, 'carpstatusvid');
        if (!$vip || $vip === 'none') return false;
        return in_array(strtoupper((string) get_carp_interface_status($vip)), ['BACKUP', 'INIT'], true);
    }
    protected function canonical($word) {
        $packed = @inet_pton((string) $word);
        return $packed ? inet_ntop($packed) : (string) $word;
    }
    protected function our_names($section, $key) {
        $names = [];
        foreach ($this->entries($section) as $entry) {
            if ($this->is_ours($entry['descr'] ?? '')) $names[] = $this->canonical($entry[$key] ?? '');
        }
        return array_values(array_unique($names));
    }
    protected function try_config($arguments, $text) {
        $file = tempnam('/tmp', 'pfkube');
        try {
            file_put_contents($file, $text);
            [$code, $output] = pfkube_exec(array_merge($arguments, [$file]));
        } finally {
            unlink($file);
        }
        return [$code, str_replace($file, 'config', $output)];
    }
    protected function confirm($problem, $advice) {
        $found = '';
        $solved = $this->wait_for(function () use ($problem, &$found) {
            $found = $problem();
            return $found === '';
        });
        if ($solved) return;
        throw new PfkubeFailure("{$this->title()} did not take the change within {$this->order['verify_timeout']} "
            . "seconds: {$found}. {$advice}");
    }
    protected function in_words($differences) {
        $listed = implode(', ', array_slice($differences, 0, 5)) . (count($differences) > 5 ? ' and others' : '');
        return $differences ? "it differs from the config in {$listed}" : '';
    }
}
"""

REQUIRES["bgp/frr.php"] = [
    "bgp/bgp.php",
]
CODE["bgp/frr.php"] = r"""
class PfkubeFrr extends PfkubeBgp {
    const VTYSH = '/usr/local/bin/vtysh';
    const DAEMONS = [
        'zebra' => 'frr', 'mgmtd' => 'frr', 'staticd' => 'frr', 'bgpd' => 'frrbgp', 'bfdd' => 'frrbfd',
        'ospfd' => 'frrospfd', 'ospf6d' => 'frrospf6d', 'ripd' => 'frrripd',
    ];
    const ESSENTIAL = '/^(peer-group( \S+)?|remote-as \S+|(prefix-list|route-map) \S+ (in|out))$/';
    const DETAIL = '/^(passive$|bfd$|shutdown$|password \S+|update-source \S+|timers \d+ \d+|maximum-prefix \d+'
        . '|ebgp-multihop( \d+)?|soft-reconfiguration inbound|timers connect \d+|next-hop-self( force)?)/';
    function title() { return 'FRR'; }
    function load() { return pfkube_include('/usr/local/pkg/frr.inc'); }
    function needs() {
        return array_merge(parent::needs(), ['frr_generate_config', 'frr_generate_config_bgp', 'is_process_running']);
    }
    function state() {
        if (!$this->is_switched_on() || !$this->setting('frrbgp', 'asnum')) return 'disabled';
        if ($this->is_standby('frr')) return 'standby';
        return is_process_running('bgpd') ? 'running' : 'stopped';
    }
    private function is_switched_on() { return $this->setting('frr', 'enable') && $this->setting('frrbgp', 'enable'); }
    protected function is_overridden() {
        return $this->setting('frrglobalraw', 'frr') || $this->setting('frrglobalraw', 'bgpd');
    }
    private function can_render() { return function_exists('frr_generate_config_integrated'); }
    private function rendered() {
        $GLOBALS['frr_integrated_config'] = [];
        frr_generate_config_bgp();
        return $GLOBALS['frr_integrated_config']['bgpd'] ?? '';
    }
    private function show($what) {
        [$code, $output] = pfkube_exec([self::VTYSH, '-c', "show {$what}"]);
        return $code === 0 ? $output : '';
    }
    private function down() {
        $down = [];
        $absent = array_diff(['mgmtd', 'staticd'], $GLOBALS['frr_daemons'] ?? []);
        foreach (array_diff_key(self::DAEMONS, array_flip($absent)) as $daemon => $section) {
            if ($this->setting($section, 'enable') && !is_process_running($daemon)) $down[] = $daemon;
        }
        return $down;
    }
    function details() {
        $ours = array_flip($this->our_names('frrbgpneighbors', 'peer'));
        $sessions = [];
        foreach ((array) json_decode((string) strstr($this->show('bgp summary json'), '{'), true) as $family) {
            foreach (array_intersect_key($family['peers'] ?? [], $ours) as $peer => $found) {
                $sessions[$peer] = [
                    'peer' => $peer, 'remote_as' => (int) ($found['remoteAs'] ?? 0), 'state' => $found['state'] ?? '',
                    'prefixes' => ($sessions[$peer]['prefixes'] ?? 0) + (int) ($found['pfxRcd'] ?? 0),
                ];
            }
        }
        ksort($sessions, SORT_NATURAL);
        return ['sessions' => array_values($sessions), 'down' => $this->down(),
            'hold_times' => $this->hold_times($ours)];
    }
    private function hold_times($ours) {
        if (!array_filter(array_column($this->entries('frrbgpneighbors'), 'timers_holdtime'))) return [];
        $neighbors = (array) json_decode((string) strstr($this->show('bgp neighbors json'), '{'), true);
        $times = [];
        foreach (array_intersect_key($neighbors, $ours) as $peer => $found) {
            if (($found['bgpState'] ?? '') !== 'Established') continue;
            $times[$peer] = intdiv((int) ($found['bgpTimerHoldTimeMsecs'] ?? 0), 1000);
        }
        return $times;
    }
    function drift() {
        if ($this->is_overridden() || !$this->can_render()) return [];
        return $this->differences($this->rendered(), [], []);
    }
    private function differences($rendered, $changed_peers, $changed_lists) {
        $shown = $this->show('running-config');
        $saved = $this->neighbors($rendered);
        $running = $this->neighbors($shown);
        $peers = array_merge($this->our_names('frrbgpneighbors', 'peer'), $changed_peers);
        foreach ($running as $peer => $lines) {
            if (!isset($saved[$peer]) && $this->is_ours(implode("\n", $lines))) $peers[] = $peer;
        }
        $found = [];
        foreach (array_unique($peers) as $peer) {
            $detailed = in_array($peer, $changed_peers, true);
            if ($this->facts($saved, $peer, $detailed) !== $this->facts($running, $peer, $detailed)) $found[] = $peer;
        }
        foreach (array_unique(array_merge($this->our_names('frrglobalprefixes', 'name'), $changed_lists)) as $list) {
            if ($this->saved_prefixes($list) != $this->running_prefixes($list, $shown)) $found[] = $list;
        }
        return $found;
    }
    private function neighbors($text) {
        $neighbors = [];
        $inside = false;
        foreach (explode("\n", $text) as $line) {
            if (preg_match('/^router /', $line)) $inside = preg_match('/^router bgp (?!.* (vrf|view) )/', $line);
            if ($inside && preg_match('/^\s*neighbor (\S+) (.*\S)/', $line, $found)) {
                $neighbors[$this->canonical($found[1])][] = preg_replace('/\s+/', ' ', $found[2]);
            }
        }
        return $neighbors;
    }
    private function facts($neighbors, $peer, $detailed) {
        $facts = [];
        foreach ($neighbors[$peer] ?? [] as $line) {
            if (preg_match(self::ESSENTIAL, $line, $found) || ($detailed && preg_match(self::DETAIL, $line, $found))) {
                $facts[] = $this->as_printed($found[0]);
            }
        }
        $group = substr((string) current(preg_grep('/^peer-group /', $facts)), strlen('peer-group '));
        $internal = ['remote-as internal', 'remote-as ' . $this->setting('frrbgp', 'asnum')];
        if ($group || array_intersect($facts, $internal)) {
            $facts = preg_grep('/^ebgp-multihop/', $facts, PREG_GREP_INVERT);
        }
        if ($group && $group !== $peer) {
            $inherited = $this->facts($neighbors, $group, $detailed);
            if (preg_grep('/^remote-as /', $inherited)) $facts = preg_grep('/^remote-as /', $facts, PREG_GREP_INVERT);
            $facts = array_diff($facts, $inherited);
        }
        $facts = array_unique(array_filter($facts));
        sort($facts);
        return $facts;
    }
    private function as_printed($fact) {
        $words = array_map([$this, 'canonical'], explode(' ', $fact));
        if (preg_match('/^timers \d/', $fact)) $words[1] = min((int) $words[1], intdiv((int) $words[2], 3));
        $fact = implode(' ', $words);
        if ($fact === 'ebgp-multihop') return 'ebgp-multihop 255';
        return $fact === 'ebgp-multihop 1' ? '' : $fact;
    }
    private function saved_prefixes($name) {
        $prefixes = [];
        foreach ($this->entries('frrglobalprefixes') as $list) {
            if (($list['name'] ?? '') !== $name) continue;
            foreach (pfkube_rows($list['row'] ?? null) as $row) {
                if (empty($row['any'])) $prefixes += $this->as_key($row['action'] ?? '', $row['source'] ?? '');
            }
        }
        return $prefixes;
    }
    private function running_prefixes($name, $shown) {
        $prefixes = [];
        $pattern = '/^ip(?:v6)? prefix-list ' . preg_quote($name, '/') . ' seq \d+ (permit|deny) (\S+\/\d+)/m';
        preg_match_all($pattern, $shown, $found, PREG_SET_ORDER);
        foreach ($found as $row) $prefixes += $this->as_key($row[1], $row[2]);
        return $prefixes;
    }
    private function as_key($action, $prefix) {
        [$address, $length] = explode('/', "{$prefix}/");
        return (int) $length || $action === 'deny' ? ["{$action} {$this->canonical($address)}/{$length}" => true] : [];
    }
    function check() {
        if ($this->state() === 'disabled' || $this->is_overridden()) return;
        if (!$this->can_render()) {
            throw new PfkubeFailure('This FRR package is too old to reload without dropping every session. Update it.');
        }
        [$code, $output] = $this->try_config([self::VTYSH, '-C', '-f'], $this->rendered());
        $faults = preg_grep('/^line \d+:/', explode("\n", $output));
        if ($code !== 0 && $faults) {
            throw new PfkubeFailure("FRR rejects the new config:\n" . implode("\n", array_slice($faults, 0, 10)));
        }
    }
    protected function reload($state) {
        $this->await_reload();
        frr_generate_config();
        if ($state === 'standby') return;
        $rendered = $this->rendered();
        $peers = $this->changed('peers');
        $lists = $this->changed('lists');
        $this->confirm(function () use ($rendered, $peers, $lists) {
            if (!is_process_running('bgpd')) return 'its BGP daemon does not run';
            return $this->in_words($this->differences($rendered, $peers, $lists));
        }, 'To see why, run /usr/local/sbin/frr-reload on the firewall and read /var/log/frr/frr-reload.log.');
        $this->await_reload();
        $this->refresh($lists);
    }
    private function refresh($lists) {
        foreach ($this->entries('frrbgpneighbors') as $entry) {
            $peer = $entry['peer'] ?? '';
            $target = @inet_pton($peer) ? $peer : "peer-group {$peer}";
            foreach (['in', 'out'] as $direction) {
                if (!in_array($entry["prefixfilter_{$direction}"] ?? '', $lists, true)) continue;
                foreach (['ipv4', 'ipv6'] as $family) {
                    pfkube_exec([self::VTYSH, '-c', "clear bgp {$family} unicast {$target} soft {$direction}"]);
                }
            }
        }
    }
    private function await_reload() {
        $this->wait_for(function () {
            return pfkube_exec(['/bin/pgrep', '-f', '/frr-[r]eload(\.py)?( |$)'])[0] !== 0;
        });
    }
    protected function disable() {
        $this->await_reload();
        $switch = (string) $this->setting('frr', 'enable');
        pfkube_pretending('installedpackages/frr/config/0/enable', $switch, function () { frr_generate_config(); });
        if ($this->is_switched_on()) return;
        $this->confirm(function () {
            return is_process_running('bgpd') ? 'its BGP daemon still runs' : '';
        }, 'Stop it under Status > Services.');
    }
}
PfkubeAgent::$services['frr'] = new PfkubeFrr();
"""

REQUIRES["bgp/openbgp.php"] = [
    "bgp/bgp.php",
]
CODE["bgp/openbgp.php"] = r"""
class PfkubeOpenbgp extends PfkubeBgp {
    const BGPD = '/usr/local/sbin/bgpd';
    const BGPCTL = '/usr/local/sbin/bgpctl';
    function title() { return 'OpenBGPD'; }
    function load() { return pfkube_include('/usr/local/pkg/openbgpd.inc'); }
    function needs() {
        return array_merge(parent::needs(), ['openbgpd_install_conf', 'is_openbgpd_running', 'stop_service']);
    }
    function state() {
        if (!$this->setting('openbgpd', 'asnum')) return 'disabled';
        if ($this->is_standby('openbgpd')) return 'standby';
        return is_openbgpd_running() ? 'running' : 'stopped';
    }
    protected function is_overridden() { return (bool) pfkube_get('installedpackages/openbgpd/rawconfig'); }
    private function as_number($text) {
        $parts = array_map('intval', explode('.', (string) $text));
        return count($parts) > 1 ? $parts[0] * 65536 + $parts[1] : $parts[0];
    }
    private function running() {
        [$code, $output] = pfkube_exec([self::BGPCTL, 'show', 'neighbor']);
        if ($code !== 0) return null;
        $neighbors = [];
        foreach (preg_split('/^(?=BGP neighbor is )/m', $output) as $block) {
            if (!preg_match('/^BGP neighbor is ([^\s,]+), remote AS ([\d.]+)(.*)/', $block, $head)) continue;
            $neighbors[$this->canonical($head[1])] = [
                'remote_as' => $this->as_number($head[2]),
                'passive' => stripos($head[3], 'passive') !== false,
                'state' => preg_match('/BGP state = (\w+)/', $block, $state) ? $state[1] : '',
                'hold_time' => preg_match('/, holdtime (\d+)s/', $block, $seconds) ? (int) $seconds[1] : 0,
                'ours' => $this->is_ours($block),
            ];
        }
        return $neighbors;
    }
    private function saved() {
        $groups = array_column($this->entries('openbgpdgroups'), 'remoteas', 'name');
        $neighbors = [];
        foreach ($this->entries('openbgpdneighbors') as $entry) {
            $group = $entry['groupname'] ?? '';
            if ($group !== '' && !isset($groups[$group])) continue;
            $parameters = [];
            foreach (pfkube_rows($entry['row'] ?? null) as $row) {
                $parameters[$row['parameters'] ?? ''] = $row['parmvalue'] ?? '';
            }
            $neighbors[$this->canonical($entry['neighbor'] ?? '')] = [
                'remote_as' => $this->as_number($parameters['remote-as'] ?? $groups[$group] ?? 0),
                'passive' => isset($parameters['passive']),
            ];
        }
        return $neighbors;
    }
    function details() {
        $ours = array_flip($this->our_names('openbgpdneighbors', 'neighbor'));
        $summary = pfkube_exec([self::BGPCTL, '-n', 'show', 'summary'])[1];
        preg_match_all('/^(\S+)\s+(?:\S+\s+){5}(\d+)(?:\/\d+)? *$/m', $summary, $rows);
        $counts = array_combine($rows[1], $rows[2]);
        $sessions = $hold_times = [];
        foreach (array_intersect_key($this->running() ?? [], $ours) as $peer => $found) {
            if ($found['state'] === 'Established') $hold_times[$peer] = $found['hold_time'];
            $sessions[$peer] = [
                'peer' => $peer, 'remote_as' => $found['remote_as'], 'state' => $found['state'],
                'prefixes' => (int) ($counts[$peer] ?? 0),
            ];
        }
        ksort($sessions, SORT_NATURAL);
        return ['sessions' => array_values($sessions), 'hold_times' => $hold_times];
    }
    function drift() {
        $running = $this->is_overridden() ? null : $this->running();
        return $running === null ? [] : $this->differences($running, []);
    }
    private function differences($running, $removed) {
        $saved = $this->saved();
        $peers = array_merge($this->our_names('openbgpdneighbors', 'neighbor'), $removed);
        foreach ($running as $peer => $found) {
            if ($found['ours'] && !isset($saved[$peer])) $peers[] = $peer;
        }
        return array_values(array_filter(array_unique($peers), function ($peer) use ($saved, $running) {
            if (!isset($saved[$peer], $running[$peer])) return isset($saved[$peer]) || isset($running[$peer]);
            return array_intersect_key($running[$peer], $saved[$peer]) !== $saved[$peer];
        }));
    }
    function check() {
        if (!$this->job['trial']) return;
        [$code, $output] = $this->try_config([self::BGPD, '-n', '-f'], $this->job['trial']);
        if ($code !== 0) $this->reject($output, $this->job['trial']);
    }
    private function reject($output, $text) {
        $lines = explode("\n", $text);
        $quoted = preg_replace_callback('/^\S+:(\d+): (.*)$/m', function ($found) use ($lines) {
            return "{$found[2]}: " . trim($lines[$found[1] - 1] ?? '');
        }, implode("\n", array_slice(explode("\n", $output), 0, 10)));
        throw new PfkubeFailure("OpenBGPD rejects the new config:\n{$quoted}");
    }
    protected function disable() {
        stop_service('bgpd');
        $this->confirm(function () {
            return is_openbgpd_running() ? 'it still runs' : '';
        }, 'Stop it under Status > Services.');
    }
    protected function reload($state) {
        openbgpd_install_conf();
        $file = '/var/etc/openbgpd/bgpd.conf';
        [$code, $output] = pfkube_exec([self::BGPD, '-n', '-f', $file]);
        if ($code !== 0) $this->reject($output, pfkube_read($file));
        if ($state === 'standby') return;
        $removed = $this->changed('peers');
        $this->confirm(function () use ($removed) {
            $running = $this->running();
            return $running === null ? 'it does not answer' : $this->in_words($this->differences($running, $removed));
        }, 'See Status > System Logs > Routing.');
        if ($state !== 'running' || !$this->job['alters_neighbors']) return;
        $this->confirm(function () {
            $answer = pfkube_exec([self::BGPCTL, 'reload'])[1];
            return strpos($answer, 'request processed') === false ? 'bgpctl reload says ' . trim($answer) : '';
        }, 'See Status > System Logs > Routing.');
    }
}
PfkubeAgent::$services['openbgpd'] = new PfkubeOpenbgp();
"""

REQUIRES["certificates/certificates.php"] = [
    "core/transaction.php",
]
CODE["certificates/certificates.php"] = r"""
class PfkubeCertificates extends PfkubeService {
    private $found;
    function title() { return 'Certificates'; }
    function state() { return 'running'; }
    function unapplied_edits() { return false; }
    function drift() { return []; }
    function apply() {}
    function load() {
        $this->found = self::marked();
        return true;
    }
    private static function marked() {
        $marked = array_filter(pfkube_rows(pfkube_get('cert')), function ($entry) { return isset($entry['pfkube']); });
        return array_column($marked, 'descr', 'refid');
    }
    function details() {
        $mentions = self::mentions(self::marked(), ['cert', 'installedpackages/haproxy']);
        return $mentions ? ['mentions' => (object) $mentions] : [];
    }
    function check() {
        $removed = array_diff_key($this->found, array_column(pfkube_rows(pfkube_get('cert')), 'refid', 'refid'));
        foreach (self::mentions($removed, []) as $refid => $path) {
            throw new PfkubeFailure("The certificate {$removed[$refid]} has come into use at {$path}. Run again.");
        }
    }
    private static function mentions($wanted, $skipped) {
        global $config;
        $found = [];
        if ($wanted) self::search($config, '', $wanted, array_flip($skipped), $found);
        return $found;
    }
    private static function search($node, $path, $wanted, $skipped, &$found) {
        foreach ($node as $key => $value) {
            if (!is_array($value) && !isset($wanted[(string) $value])) continue;
            $inner = is_int($key) ? $path : ltrim("{$path}/{$key}", '/');
            if (isset($skipped[$inner])) continue;
            if (is_array($value)) {
                self::search($value, $inner, $wanted, $skipped, $found);
            } else {
                $found[$value] = $inner;
            }
        }
    }
}
PfkubeAgent::$services['certificates'] = new PfkubeCertificates();
"""

REQUIRES["core/config.php"] = [
    "core/errors.php",
]
CODE["core/config.php"] = r"""
function pfkube_reread() {
    global $config;
    clearstatcache();
    if (function_exists('config_read_file')) {
        $read = config_read_file(false, false);
    } else {
        $config = $read = parse_config(true);
    }
    if (!$read || !is_array($config)) {
        throw new PfkubeFailure('pfSense cannot read its own config.xml. See its notices.');
    }
}
function pfkube_dig($node, $path) {
    foreach (explode('/', $path) as $step) {
        if (!is_array($node) || !isset($node[$step])) return null;
        $node = $node[$step];
    }
    return $node;
}
function pfkube_get($path) {
    global $config;
    return pfkube_dig($config, $path);
}
function pfkube_rows($node) {
    return is_array($node) ? array_filter($node, 'is_array') : [];
}
function pfkube_existing_part($path) {
    $steps = explode('/', $path);
    while ($steps && pfkube_get(implode('/', $steps)) === null) array_pop($steps);
    return count($steps);
}
function pfkube_set($path, $value, $keep = 1) {
    global $config;
    $config = pfkube_with($config, explode('/', $path), $value, $keep);
}
function pfkube_with($node, $steps, $value, $keep) {
    if (!$steps) return $value;
    $node = is_array($node) ? $node : [];
    $step = array_shift($steps);
    $child = pfkube_with($node[$step] ?? null, $steps, $value, $keep - 1);
    if ($child === null || ($child === [] && $keep <= 0)) {
        unset($node[$step]);
    } else {
        $node[$step] = $child;
    }
    return $node;
}
function pfkube_pretending($path, $value, $action) {
    global $config;
    $real = $config;
    try {
        pfkube_set($path, $value);
        return $action();
    } finally {
        $config = $real;
    }
}
function pfkube_fingerprint($value) {
    if (!is_array($value)) return (string) $value;
    $parts = array_filter(array_map('pfkube_fingerprint', $value), 'strlen');
    return $parts ? sha1(serialize($parts)) : '';
}
function pfkube_require_round_trip($path, $entries) {
    $file = tempnam('/tmp', 'pfkube');
    try {
        foreach (array_chunk($entries, 500) as $chunk) {
            file_put_contents($file, dump_xml_config(['item' => $chunk], 'pfsense'));
            try {
                $back = parse_xml_config($file, 'pfsense');
            } catch (Exception $error) {
                $back = null;
            }
            foreach ($chunk as $index => $entry) {
                if (pfkube_fingerprint($back['item'][$index] ?? null) === pfkube_fingerprint($entry)) continue;
                $name = is_array($back) ? "The entry " . ($entry['name'] ?? $entry['host'] ?? $index) : 'An entry';
                throw new PfkubeFailure("{$name} in {$path} would not survive in config.xml. Use plain ASCII.");
            }
        }
    } finally {
        unlink($file);
    }
}
"""

REQUIRES["core/errors.php"] = []
CODE["core/errors.php"] = r"""
class PfkubeFailure extends Exception {}
class PfkubeRefusal extends Exception {
    public $reply;
    function __construct($kind, $cause, $reasons, $ports = []) {
        $this->reply = ['kind' => $kind, 'cause' => $cause, 'reasons' => (object) $reasons, 'ports' => (object) $ports];
    }
}
function pfkube_explain($error) {
    if ($error instanceof PfkubeFailure) return $error->getMessage();
    $place = basename($error->getFile()) . " line {$error->getLine()}";
    return 'PHP on the firewall raised ' . get_class($error)
        . ": {$error->getMessage()} ({$place}). Check that pfSense and its packages are up to date.";
}
"""

REQUIRES["core/service.php"] = [
    "core/errors.php",
    "core/config.php",
    "core/system.php",
]
CODE["core/service.php"] = r"""
abstract class PfkubeService {
    public $name, $order, $job = [], $warnings = [], $refusals = [];
    public $obstacle = '';
    abstract function title();
    abstract function state();
    abstract function unapplied_edits();
    abstract function drift();
    abstract function check();
    abstract function apply();
    function load() { return true; }
    function needs() { return []; }
    function details() { return []; }
    function unapplied_rules() { return false; }
    function would_apply_edits() { return $this->unapplied_edits(); }
    function journal() { return []; }
    function lasting_steps($path) { return 1; }
    function is_ours($text) {
        foreach ($this->order['markers'] as $start) {
            if (is_string($text) && strpos($text, $start) !== false) return true;
        }
        return false;
    }
    function journal_file() { return "/var/run/pfkube-{$this->name}.unfinished"; }
    function unfinished() {
        $file = $this->journal_file();
        return is_file($file) ? (array) json_decode(file_get_contents($file), true) : null;
    }
    function wait_for($condition) {
        $deadline = microtime(true) + $this->order['verify_timeout'];
        for ($pause = 20000; !$condition(); $pause = min($pause * 2, 300000)) {
            if (microtime(true) > $deadline) return false;
            usleep($pause);
        }
        return true;
    }
}
"""

REQUIRES["core/system.php"] = []
CODE["core/system.php"] = r"""
function pfkube_include($file) {
    global $config, $g;
    if (!stream_resolve_include_path($file)) return false;
    require_once($file);
    return true;
}
function pfkube_exec($arguments, $folder = '/', $input = '/dev/null') {
    $command = implode(' ', array_map('escapeshellarg', $arguments));
    exec('cd ' . escapeshellarg($folder) . " && {$command} 2>&1 <" . escapeshellarg($input), $lines, $code);
    return [$code, implode("\n", $lines)];
}
function pfkube_host_and_port($address, $port) {
    return strpos($address, ':') === false ? "{$address}:{$port}" : "[{$address}]:{$port}";
}
function pfkube_read($file) {
    return is_file($file) ? file_get_contents($file) : '';
}
function pfkube_lines($file) {
    $handle = is_file($file) ? fopen($file, 'r') : false;
    while ($handle && ($line = fgets($handle)) !== false) yield $line;
}
function pfkube_remove_folder($folder) {
    pfkube_exec(['/bin/rm', '-rf', $folder]);
}
"""

REQUIRES["core/transaction.php"] = [
    "core/unlock.php",
    "core/service.php",
]
CODE["core/transaction.php"] = r"""
class PfkubeAgent {
    const NEEDS = [
        'write_config', 'dump_xml_config', 'parse_xml_config', 'carp_sync_client', 'get_carp_interface_status',
    ];
    static $services = [];
    private $order, $active = [], $undo = [], $saved = false, $config_memory;
    static function serve($encoded) {
        $level = ob_get_level();
        ob_start();
        $agent = new PfkubeAgent();
        try {
            $reply = $agent->run(json_decode(base64_decode($encoded), true));
        } catch (Throwable $error) {
            $reply = ['error' => pfkube_explain($error), 'unchanged' => !$agent->saved];
            if ($agent->saved) $reply['error'] .= "\nThe change is saved; the next run finishes it.";
        }
        while (ob_get_level() > $level) ob_end_clean();
        return base64_encode(json_encode($reply, JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES));
    }
    private function run($order) {
        $this->order = $order;
        $this->config_memory = self::reread_and_weigh();
        foreach ($order['services'] as $name) {
            $service = self::$services[$name];
            $service->name = $name;
            $service->order = $order;
            $service->job = $order['jobs'][$name] ?? [];
            $this->active[$name] = $service->load() ? $service : null;
        }
        if ($order['operation'] === 'sync') {
            carp_sync_client();
            return ['requested' => true];
        }
        return $order['operation'] === 'read' ? $this->read() : $this->commit();
    }
    private static function reread_and_weigh() {
        $held = $GLOBALS['config'];
        $before = memory_get_usage();
        pfkube_reread();
        return memory_get_usage() - $before;
    }
    private function read() {
        global $g;
        $version = $g['product_version'] ?? trim(pfkube_read('/etc/version'));
        $reply = ['services' => []];
        $reply['facts'] = ['version' => $version, 'php' => PHP_VERSION, 'memory_limit' => ini_get('memory_limit')];
        $saved_at = (int) pfkube_get('revision/time');
        $reply['age'] = $saved_at ? microtime(true) - $saved_at - 1 : 0;
        $reply['facts']['memory_used'] = (string) memory_get_usage();
        $reply['facts']['config_memory'] = (string) $this->config_memory;
        $reply['facts']['config_bytes'] = (string) (int) @filesize('/conf/config.xml');
        $reply['facts']['carp'] = self::carp_state();
        foreach (array_keys($this->order['paths']) as $path) {
            $reply['values'][$path] = $this->visible($path);
            $reply['digests'][$path] = self::digest($reply['values'][$path]);
        }
        foreach ($this->active as $name => $service) $reply['services'][$name] = self::status($service);
        return $reply;
    }
    private static function carp_state() {
        $state = '';
        foreach (pfkube_rows(pfkube_get('virtualip/vip')) as $vip) {
            if (($vip['mode'] ?? '') !== 'carp') continue;
            if (get_carp_interface_status('_vip' . ($vip['uniqid'] ?? '')) === 'MASTER') return 'MASTER';
            $state = 'BACKUP';
        }
        return $state;
    }
    private static function status($service) {
        if ($service === null) return ['installed' => false, 'missing' => []];
        $needs = array_merge(self::NEEDS, $service->needs());
        $missing = array_values(array_diff($needs, array_filter($needs, 'function_exists')));
        $status = ['installed' => true, 'missing' => $missing];
        if ($missing) return $status;
        $status['state'] = $service->state();
        $status['unapplied_edits'] = $service->unapplied_edits();
        $status['unapplied_rules'] = $service->unapplied_rules();
        $status['drift'] = $service->unfinished() === null ? [] : ['an unfinished run'];
        if ($status['state'] !== 'running') return $status;
        if (!$status['unapplied_edits']) $status['drift'] = array_merge($status['drift'], $service->drift());
        $status['details'] = $service->details();
        return $status;
    }
    private static function digest($value) { return sha1(serialize($value)); }
    private function visible($path) {
        $fields = $this->order['paths'][$path];
        return $fields ? self::only(pfkube_get($path), $fields) : pfkube_get($path);
    }
    private static function only($entries, $fields) {
        if (!is_array($entries)) return $entries;
        $inner = [];
        foreach (preg_grep('~/~', $fields) as $field) {
            [$list, $rest] = explode('/', $field, 2);
            $inner[$list][] = $rest;
        }
        return array_map(function ($entry) use ($fields, $inner) {
            if (!is_array($entry)) return $entry;
            $kept = array_intersect_key($entry, array_flip($fields));
            foreach (array_intersect_key($inner, $entry) as $list => $wanted) {
                $kept[$list] = self::only($entry[$list], $wanted);
            }
            return $kept;
        }, $entries);
    }
    private function commit() {
        if (in_array(null, $this->active, true) || $this->raced()) return ['raced' => true];
        $this->edit();
        if ($refused = $this->refusals()) return ['refused' => $refused];
        $reply = ['warnings' => [], 'details' => [], 'obstacles' => $this->obstacles()];
        if ($this->order['check_only']) return $reply;
        $journals = [];
        foreach ($this->applying() as $name => $service) $journals[$name] = json_encode($service->journal());
        pfkube_reread();
        if ($this->raced()) return ['raced' => true];
        $opened = [];
        foreach ($this->applying() as $name => $service) {
            if ($service->unfinished() === null) $opened[$name] = $service->journal_file();
            file_put_contents($service->journal_file(), $journals[$name]);
        }
        try {
            $this->edit();
            if ($this->undo) $this->save($this->order['description']);
        } catch (PfkubeFailure $failure) {
            array_map('unlink', $opened);
            throw $failure;
        }
        $touched = [];
        try {
            foreach ($this->applying() as $name => $service) {
                $touched[$name] = $service;
                $service->apply();
                $reply['warnings'] = array_merge($reply['warnings'], $service->warnings);
                $reply['details'][$name] = $service->state() === 'running' ? $service->details() : [];
            }
        } catch (Throwable $error) {
            return ['error' => pfkube_explain($error) . "\n" . $this->restore($touched, $opened)];
        }
        foreach ($touched as $service) unlink($service->journal_file());
        return ['obstacles' => $this->obstacles()] + $reply;
    }
    private function obstacles() {
        return array_filter(array_map(function ($service) { return $service->obstacle; }, $this->applying()));
    }
    private function refusals() {
        $refused = [];
        foreach ($this->active as $service) {
            try {
                $service->check();
            } catch (PfkubeRefusal $refusal) {
                $refused[] = $refusal->reply;
            }
            foreach ($service->refusals as $refusal) $refused[] = $refusal->reply;
        }
        return $refused;
    }
    private function applying() {
        return array_intersect_key($this->active, array_flip($this->order['apply']));
    }
    private function raced() {
        foreach ($this->order['expected'] as $path => $digest) {
            if (self::digest($this->visible($path)) !== $digest) return true;
        }
        foreach ($this->order['states'] as $name => $state) {
            if ($this->active[$name]->state() !== $state) return true;
        }
        foreach ($this->applying() as $service) {
            if ($service->would_apply_edits() && !$this->order['allow_unapplied_edits']) return true;
        }
        return false;
    }
    private function edit() {
        foreach ($this->order['edits'] as $edit) {
            $path = $edit['path'];
            $before = pfkube_get($path);
            $after = $edit['value'];
            if (is_array($after)) {
                pfkube_require_round_trip($path, array_values(array_filter($after, 'is_array')));
                $completed = self::completer($before, $this->order['paths'][$path]);
                $after = array_map(function ($item) use ($before, $completed) {
                    return is_int($item) ? $before[$item] : $completed($item);
                }, $after);
            }
            $this->undo[$path] = ['before' => $before, 'after' => $after, 'root' => pfkube_existing_part($path)];
            $this->set($path, $after);
        }
    }
    private function set($path, $value, $keep = 1) {
        foreach ($this->active as $service) $keep = max($keep, $service->lasting_steps($path));
        pfkube_set($path, $value, $keep);
    }
    private static function completer($entries, $fields) {
        $saved = $fields ? array_column(pfkube_rows($entries), null, $fields[0]) : [];
        return function ($item) use ($saved, $fields) {
            $earlier = $saved ? $saved[$item[$fields[0]]] ?? null : null;
            return $earlier ? $item + array_diff_key($earlier, array_flip($fields)) : $item;
        };
    }
    private function save($description) {
        $wanted = [];
        foreach (array_keys($this->undo) as $path) $wanted[$path] = pfkube_fingerprint(pfkube_get($path));
        $result = write_config($description);
        if (!is_array($result)) {
            throw new PfkubeFailure('pfSense could not write config.xml. Check its free disk space and its notices.');
        }
        foreach ($wanted as $path => $fingerprint) {
            if (pfkube_fingerprint(pfkube_get($path)) !== $fingerprint) {
                throw new PfkubeFailure('pfSense put its previous config.xml back after the save. See its notices.');
            }
        }
        $this->saved = true;
    }
    private function restore($touched, $opened) {
        if (!$this->undo) return 'The config was not changed. The next run tries again.';
        try {
            pfkube_reread();
            foreach (array_reverse($this->undo) as $path => $step) {
                if (pfkube_fingerprint(pfkube_get($path)) !== pfkube_fingerprint($step['after'])) {
                    throw new PfkubeFailure("Somebody else has saved {$path} in the meantime.");
                }
                $this->set($path, $step['before'], $step['root']);
            }
            $this->save("{$this->order['description']}, undone");
        } catch (Throwable $error) {
            return 'The change is saved and could not be undone: ' . pfkube_explain($error)
                . ' The next run tries again.';
        }
        $problems = '';
        foreach ($touched as $name => $service) {
            try {
                $service->apply();
            } catch (Throwable $error) {
                unset($opened[$name]);
                $problems .= "\n{$service->title()} did not confirm it: " . pfkube_explain($error);
            }
        }
        array_map('unlink', $opened);
        if ($problems) return "The previous config is saved again.{$problems}\nThe next run tries again.";
        return 'The previous config is restored, and the services run with it.';
    }
}
"""

REQUIRES["core/unlock.php"] = []
CODE["core/unlock.php"] = r"""
register_shutdown_function(function () {
    if (is_resource($GLOBALS['xmlrpclockkey'] ?? null)) flock($GLOBALS['xmlrpclockkey'], LOCK_UN);
});
"""

REQUIRES["dns/claims.php"] = []
CODE["dns/claims.php"] = r"""
class PfkubeClaims {
    public $reasons = [];
    private $wanted, $records, $within = [], $held = [];
    function __construct($wanted, $records, $zones = []) {
        $this->wanted = $wanted;
        $this->records = $records;
        foreach (array_keys($wanted) as $key) {
            $apex = self::apex($key);
            foreach (self::lineage($apex) as $zone) {
                $this->within[$zone][] = (string) $key;
                if (isset($zones[$zone])) break;
            }
        }
    }
    static function apex($key) { return preg_replace('/^\*\./', '', (string) $key); }
    static function lineage($name) {
        $names = [];
        while ($name !== '') {
            $names[] = $name;
            $name = explode('.', $name, 2)[1] ?? '';
        }
        return $names;
    }
    function within($zone) { return $this->within[$zone] ?? []; }
    function from_cluster($key) { return !empty($this->wanted[$key]); }
    function record($name, $record, $place) {
        foreach ([$name, "*.{$name}"] as $key) {
            if (isset($this->wanted[$key])) $this->held[$key][$record ?? 'other'] = $place;
        }
    }
    function conflicts() {
        $reasons = $this->reasons;
        foreach ($this->held as $key => $theirs) {
            $name = self::apex($key);
            $ours = $this->records[$key] ?? [];
            if (array_diff_key($theirs, $ours) || ($this->from_cluster($key) && array_diff_key($ours, $theirs))) {
                $reasons[$key] = reset($theirs) . " has the name {$name}; remove it there, or choose another name";
            }
        }
        return $reasons;
    }
}
"""

REQUIRES["dns/client.php"] = []
CODE["dns/client.php"] = r"""
class PfkubeDnsClient {
    const TYPES = ['A' => 1, 'AAAA' => 28, 'PTR' => 12];
    const AUTHORITATIVE = 0x0400;
    const TRUNCATED = 0x0200;
    const HEADER = 'nid/nflags/nquestions/nanswers';
    const HEADER_BYTES = 12;
    static function ask($listener, $questions) {
        $answers = [];
        $socket = @stream_socket_client("udp://{$listener}");
        if (!$socket) return null;
        stream_set_read_buffer($socket, 0);
        foreach (array_chunk($questions, 32) as $round => $chunk) {
            $open = [];
            foreach ($chunk as $index => $question) $open[($round * 32 + $index) & 0xffff] = $question;
            for ($attempt = 0; $open; $attempt++) {
                if ($attempt === 3) return null;
                foreach ($open as $id => [$name, $type]) @fwrite($socket, self::query($id, $name, self::TYPES[$type]));
                while ($open && strlen($packet = self::receive($socket)) >= self::HEADER_BYTES) {
                    $head = unpack(self::HEADER, $packet);
                    if (!isset($open[$head['id']])) continue;
                    if (!$head['questions']) return null;
                    [$name, $type] = $open[$head['id']];
                    unset($open[$head['id']]);
                    if ($head['flags'] & self::TRUNCATED) {
                        $packet = self::ask_over_tcp($listener, self::query($head['id'], $name, self::TYPES[$type]));
                        if (strlen($packet) < self::HEADER_BYTES) return null;
                        $head = unpack(self::HEADER, $packet);
                    }
                    $own = $head['flags'] & self::AUTHORITATIVE ? self::records($packet, $head['answers'], $type) : [];
                    $answers[$name] = ($answers[$name] ?? []) + $own;
                }
            }
        }
        return $answers;
    }
    private static function ask_over_tcp($listener, $query) {
        $socket = @stream_socket_client("tcp://{$listener}", $code, $error, 3);
        if (!$socket) return '';
        stream_set_timeout($socket, 3);
        @fwrite($socket, pack('n', strlen($query)) . $query);
        $length = (string) @stream_get_contents($socket, 2);
        return strlen($length) === 2 ? (string) @stream_get_contents($socket, unpack('n', $length)[1]) : '';
    }
    private static function receive($socket) {
        $readable = [$socket];
        $none = null;
        return stream_select($readable, $none, $none, 1) ? (string) @stream_socket_recvfrom($socket, 65535) : '';
    }
    private static function query($id, $name, $type) {
        $packet = pack('n6', $id, 0, 1, 0, 0, 1);
        foreach (explode('.', $name) as $label) $packet .= chr(strlen($label)) . $label;
        return $packet . pack('CnnCnnNn', 0, $type, 1, 0, 41, 4096, 0, 0);
    }
    private static function records($packet, $count, $type) {
        $offset = self::HEADER_BYTES;
        self::read_name($packet, $offset);
        $offset += 4;
        $records = [];
        for (; $count > 0 && $offset < strlen($packet); $count--) {
            self::read_name($packet, $offset);
            $head = unpack('ntype/nclass/Nttl/nlength', $packet, $offset);
            $start = $offset + 10;
            $offset = $start + $head['length'];
            if ($head['type'] !== self::TYPES[$type]) continue;
            $data = substr($packet, $start, $head['length']);
            $value = $type === 'PTR' ? self::read_name($packet, $start) : inet_ntop($data);
            $records["{$type} {$value}"] = true;
        }
        return $records;
    }
    private static function read_name($packet, &$offset) {
        $labels = [];
        $position = $offset;
        $end = null;
        for ($steps = 0; $steps < 255 && ($length = ord($packet[$position] ?? "\0")) > 0; $steps++) {
            if ($length >= 0xc0) {
                $end = $end ?? $position + 2;
                $position = unpack('n', $packet, $position)[1] & 0x3fff;
            } else {
                $labels[] = substr($packet, $position + 1, $length);
                $position += $length + 1;
            }
        }
        $offset = $end ?? $position + 1;
        return strtolower(implode('.', $labels));
    }
}
"""

REQUIRES["dns/dnsmasq.php"] = [
    "dns/resolver.php",
]
CODE["dns/dnsmasq.php"] = r"""
class PfkubeDnsmasq extends PfkubeResolver {
    function title() { return 'dnsmasq'; }
    function unapplied_edits() { return is_subsystem_dirty('hosts'); }
    function check() { $this->refuse_taken_names(); }
    function needs() {
        return array_merge(parent::needs(), ['get_interface_ip', 'sigkillbypid', 'system_hosts_generate']);
    }
    protected function listener() {
        $interfaces = array_filter(explode(',', pfkube_get('dnsmasq/interface') ?: ''));
        $address = !$interfaces || in_array('lo0', $interfaces) ? '' : get_interface_ip(reset($interfaces));
        return ($address ?: '127.0.0.1') . ':' . (pfkube_get('dnsmasq/port') ?: 53);
    }
    function drift() { return $this->without_lost($this->differing() ?? []); }
    private static function leases() {
        return explode("\n", (string) strstr(pfkube_read('/etc/hosts'), '# dhcpleases'));
    }
    protected function conflicts($wanted) {
        $claims = new PfkubeClaims($wanted, $this->override_records());
        $this->tell_of_hosts($claims);
        self::tell_of_lines($claims, self::leases(), self::DHCP);
        $custom = pfkube_get('dnsmasq/custom_options') ?: '';
        foreach (preg_split('/\s+/', base64_decode($custom, true) ?: $custom) as $option) {
            self::follow($claims, $option);
        }
        return $claims->conflicts();
    }
    private static function tell_of_lines($claims, $lines, $place) {
        foreach ($lines as $line) {
            $words = preg_split('/\s+/', trim(explode('#', $line)[0]));
            foreach (array_slice($words, 1) as $name) {
                $claims->record(self::name($name), self::address_record($words[0]), $place);
            }
        }
    }
    private static function follow($claims, $option, $depth = 0) {
        if (!preg_match('/^\s*(addn-hosts|hostsdir|conf-file|conf-dir)=([^,\s]+)/', $option, $found)) return;
        [, $keyword, $path] = $found;
        $own_domains = self::own_domains();
        foreach (is_dir($path) ? glob("{$path}/*") : [$path] as $file) {
            if (strpos($keyword, 'hosts') !== false) {
                self::tell_of_lines($claims, pfkube_lines($file), $file);
                continue;
            }
            foreach (pfkube_lines($file) as $line) {
                if (preg_match('~^\s*(address|local|server)=/(\S+)/([^/\s]*)\s*$~', $line, $rule)) {
                    self::tell_of_rule($claims, $rule, $file, $own_domains);
                } elseif ($depth < 4) {
                    self::follow($claims, $line, $depth + 1);
                }
            }
        }
    }
    private static function tell_of_rule($claims, $rule, $file, $own_domains) {
        [, $option, $zones, $target] = $rule;
        $blocks = $target === '' || ($option === 'address' && preg_match('/^(#|0\.0\.0\.0|127\..*|::1?)$/', $target));
        foreach (array_map([self::class, 'name'], explode('/', $zones)) as $zone) {
            if (isset($own_domains[$zone])) continue;
            foreach ($claims->within($zone) as $name) {
                if ($claims->from_cluster($name) && ($blocks || ($option === 'address' && $name === $zone))) {
                    $claims->reasons[$name] = "{$file} blocks {$zone}; take it off that list";
                }
            }
        }
    }
    private function differing() {
        $wanted = $this->our_records();
        preg_match_all('/^([^#\s]+)\s+(\S+)/m', implode("\n", self::leases()), $lines, PREG_SET_ORDER);
        foreach ($lines as [, $address, $name]) {
            if (isset($wanted[self::name($name)])) $wanted[self::name($name)][self::address_record($address)] = true;
        }
        $questions = [];
        foreach ($wanted as $name => $records) {
            foreach (array_keys($records) as $record) {
                $type = strtok($record, ' ');
                $questions["{$name} {$type}"] = [$name, $type];
            }
        }
        $answers = $this->ask(array_values($questions));
        if ($answers === null) return null;
        $differing = [];
        foreach ($wanted as $name => $records) {
            if ($records != ($answers[$name] ?? [])) $differing[] = (string) $name;
        }
        return $differing;
    }
    function apply() {
        if ($this->state() === 'disabled') return;
        $failed = pfkube_pretending('unbound/enable', null, function () { return system_hosts_generate(); });
        if (pfkube_get('unbound/enable') !== null && function_exists('system_dhcpleases_configure')) {
            system_dhcpleases_configure();
        }
        if ($failed) {
            throw new PfkubeFailure('pfSense could not write /etc/hosts for dnsmasq. Check its free disk space.');
        }
        if ($this->state() !== 'running') return;
        sigkillbypid('/var/run/dnsmasq.pid', 'HUP');
        $confirmed = $this->wait_for(function () use (&$differing) {
            $differing = $this->differing();
            if ($differing) $differing = $this->without_lost($differing);
            return !$differing;
        });
        if (!$confirmed) $this->fail_for($differing);
        if ($differing === null && $this->state() !== 'running') {
            throw new PfkubeFailure('dnsmasq has stopped. See its log.');
        }
        if ($differing === null) $this->warn_unconfirmed();
    }
}
PfkubeAgent::$services['dnsmasq'] = new PfkubeDnsmasq();
"""

REQUIRES["dns/resolver.php"] = [
    "core/transaction.php",
    "dns/claims.php",
    "dns/client.php",
]
CODE["dns/resolver.php"] = r"""
abstract class PfkubeResolver extends PfkubeService {
    const DHCP = 'a DHCP host or VPN client';
    protected $lost = [];
    abstract protected function conflicts($wanted);
    abstract protected function listener();
    function needs() { return ['is_subsystem_dirty', 'isvalidpid', 'system_hosts_entries']; }
    function details() { return ['lost' => $this->lost]; }
    function state() {
        if (pfkube_get("{$this->name}/enable") === null) return 'disabled';
        return isvalidpid("/var/run/{$this->name}.pid") ? 'running' : 'stopped';
    }
    static function name($name) { return strtolower(trim($name, '.')); }
    static function address_record($address) {
        $packed = @inet_pton(trim($address));
        return $packed ? (strlen($packed) === 4 ? 'A ' : 'AAAA ') . inet_ntop($packed) : null;
    }
    static function own_domains() { return array_flip(PfkubeClaims::lineage(self::name(pfkube_get('system/domain')))); }
    private static function names_of($host) {
        $names = [];
        foreach (array_merge([$host], pfkube_rows(pfkube_dig($host, 'aliases/item'))) as $named) {
            $names[] = self::name(($named['host'] ?? '') . '.' . ($named['domain'] ?? ''));
        }
        return $names;
    }
    protected function override_records() {
        $records = [];
        foreach (pfkube_rows(pfkube_get("{$this->name}/hosts")) as $host) {
            $own = array_map([$this, 'address_record'], explode(',', $host['ip'] ?? ''));
            $own = array_fill_keys(array_filter($own), true);
            foreach (self::names_of($host) as $name) {
                $records[$name] = isset($records[$name]) ? $records[$name] + $own : $own;
            }
        }
        return $records;
    }
    protected function tell_of_hosts($claims) {
        foreach (system_hosts_entries(['hosts' => []] + (array) pfkube_get($this->name)) as $entry) {
            $claims->record(self::name($entry['fqdn']), self::address_record($entry['ipaddr']), self::DHCP);
        }
    }
    protected function refuse_taken_names() {
        $reasons = $this->job['added'] ? $this->conflicts($this->job['added']) : [];
        if ($reasons) throw new PfkubeRefusal("{$this->name}_overrides", 'conflict', $reasons);
    }
    protected function without_lost($names) {
        $this->lost = $names ? $this->conflicts(array_fill_keys($names, false)) : [];
        return array_values(array_diff($names, array_keys($this->lost)));
    }
    protected function our_records() {
        $records = [];
        foreach (pfkube_rows(pfkube_get("{$this->name}/hosts")) as $host) {
            if (!$this->is_ours($host['descr'] ?? '')) continue;
            foreach (self::names_of($host) as $name) $records[$name] = [];
        }
        if (!$records) return [];
        foreach (system_hosts_entries(pfkube_get($this->name)) as $entry) {
            $name = self::name($entry['fqdn']);
            $record = self::address_record($entry['ipaddr']);
            if ($record && isset($records[$name])) $records[$name][$record] = true;
        }
        return $records;
    }
    protected function ask($questions) { return PfkubeDnsClient::ask($this->listener(), $questions); }
    protected static function some($names) {
        return implode(', ', array_slice($names, 0, 5)) . (count($names) > 5 ? ', ...' : '');
    }
    protected function fail_for($names) {
        throw new PfkubeFailure("{$this->title()} does not answer as saved for " . self::some($names) . '.');
    }
    protected function warn_unconfirmed() {
        $this->warnings[] = "{$this->title()} does not answer the firewall itself on {$this->listener()}, so the "
            . 'change is applied and not confirmed. Let it listen on Localhost and allow that in its access lists.';
    }
}
"""

REQUIRES["dns/unbound.php"] = [
    "dns/resolver.php",
    "dns/unbound_control.php",
    "dns/unbound_data.php",
    "dns/unbound_includes.php",
]
CODE["dns/unbound.php"] = r"""
class PfkubeUnbound extends PfkubeResolver {
    const FOLDER = PfkubeUnboundIncludes::FOLDER;
    const MAIN = self::FOLDER . '/unbound.conf';
    const HOSTS = self::FOLDER . '/host_entries.conf';
    const BLOCK = '/# BEGIN pfkube1 wildcards.*?# END pfkube1 wildcards/s';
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
    private static function without_views($text) {
        return preg_replace('/^\s*view:.*?(?=^\s*server:|\z)/ms', '', $text);
    }
    private static function included_files($main) {
        preg_match_all('/^[^#\n]*include:\s*"?([^"\s]+)/m', $main, $found);
        return array_merge([], ...array_map(function ($pattern) { return glob($pattern) ?: []; }, $found[1]));
    }
    private static function data($main, $hosts) {
        $main = self::without_views($main);
        $leases = preg_grep(PfkubeUnboundIncludes::LEASES, self::included_files($main));
        return new PfkubeUnboundData(array_merge([$main, $hosts], array_map('pfkube_read', $leases)));
    }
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
        $refusal = "local-zone: \".\" refuse\n";
        $refusing = strpos(pfkube_read(self::HOSTS), $refusal) === 0;
        unbound_add_host_entries();
        $hosts = pfkube_read(self::HOSTS);
        if ($refusing && strpos($hosts, $refusal) !== 0) file_put_contents(self::HOSTS, $refusal . $hosts);
    }
    private function update($names, $old, $new) {
        $zones = [];
        foreach (array_diff_key($old->zones, $new->zones) as $zone => $type) {
            if ($type === 'transparent' && isset($new->records[$zone])) continue;
            $zones[] = "{$zone}.";
            $names[] = (string) $zone;
        }
        PfkubeUnboundControl::run(['local_zones_remove'], $zones);
        $live = $this->ask(self::questions($names)) ?? $old->records;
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

REQUIRES["dns/unbound_control.php"] = [
    "core/errors.php",
    "core/system.php",
]
CODE["dns/unbound_control.php"] = r"""
class PfkubeUnboundControl {
    const SETTINGS = '/var/unbound/remotecontrol.conf';
    static function run($arguments, $lines = null) {
        if ($lines === []) return;
        $input = tempnam('/tmp', 'pfkube');
        file_put_contents($input, implode("\n", $lines ?? []) . "\n");
        $settings = tempnam('/tmp', 'pfkube');
        file_put_contents($settings, "server:\nchroot: \"\"\ninclude: " . self::SETTINGS . "\n");
        $command = array_merge(['/usr/local/sbin/unbound-control', '-c', $settings], $arguments);
        [$code, $output] = pfkube_exec($command, '/', $input);
        array_map('unlink', [$input, $settings]);
        if ($code !== 0 || preg_match('/^error/m', $output)) {
            throw new PfkubeFailure("unbound-control {$arguments[0]} failed: " . substr($output, 0, 1000));
        }
    }
    static function swap($names, $records) {
        $addition = self::prepare("UBCT1 local_datas\n", $records);
        $removal = self::prepare("UBCT1 local_datas_remove\n..\n", $names);
        $swapped = $addition && $removal && self::send_in_order($removal, $addition);
        $addition = $removal = null;
        if ($swapped) return;
        self::run(['local_datas_remove'], $names);
        self::run(['local_datas'], $records);
    }
    private static function send_in_order($removal, $addition) {
        fwrite($removal['socket'], $removal['start']);
        if ((string) fread($removal['socket'], 1) === '') return false;
        fwrite($addition['socket'], $addition['start'] . $addition['rest']);
        fwrite($removal['socket'], $removal['rest']);
        return stream_get_contents($addition['socket']) && stream_get_contents($removal['socket']);
    }
    private static function prepare($command, $lines) {
        preg_match_all('/^\s*([a-z-]+):\s*"?([^"\s]+)/m', pfkube_read(self::SETTINGS), $found);
        $settings = array_combine($found[1], $found[2]);
        if (!isset($settings['control-key-file'], $settings['control-port'])) return null;
        $context = stream_context_create(['socket' => ['tcp_nodelay' => true], 'ssl' => [
            'local_cert' => $settings['control-cert-file'], 'local_pk' => $settings['control-key-file'],
            'cafile' => $settings['server-cert-file'], 'verify_peer_name' => false, 'allow_self_signed' => true,
        ]]);
        $connect = function ($address) use ($context) {
            return @stream_socket_client("tcp://{$address}", $code, $message, 2, STREAM_CLIENT_CONNECT, $context);
        };
        $relay = @stream_socket_server('tcp://127.0.0.1:0');
        $client = $relay ? $connect(stream_socket_get_name($relay, false)) : false;
        $inner = $client ? @stream_socket_accept($relay, 2) : false;
        $outer = $connect("{$settings['control-interface']}:{$settings['control-port']}");
        if (!$inner || !$outer) return null;
        foreach ([$client, $inner, $outer] as $socket) stream_set_blocking($socket, false);
        $deadline = microtime(true) + 2;
        while (($done = @stream_socket_enable_crypto($client, true, STREAM_CRYPTO_METHOD_TLSv1_3_CLIENT)) === 0) {
            if (microtime(true) > $deadline) return null;
            usleep(200);
            fwrite($outer, stream_get_contents($inner));
            fwrite($inner, stream_get_contents($outer));
        }
        $flight = stream_get_contents($inner);
        $last = max([0, ...self::record_starts($flight)]);
        fwrite($outer, substr($flight, 0, $last));
        if (!$done || @fwrite($client, $command) !== strlen($command)) return null;
        foreach ([$inner, $outer] as $socket) {
            stream_set_blocking($socket, true);
            stream_set_timeout($socket, 5);
        }
        $text = implode("\n", $lines) . "\n\x04\n";
        if (@fwrite($client, $text) !== strlen($text)) return null;
        stream_socket_shutdown($client, STREAM_SHUT_WR);
        $held = substr($flight, $last) . stream_get_contents($inner);
        $cut = self::record_starts($held)[2] ?? 0;
        return $cut ? ['socket' => $outer, 'start' => substr($held, 0, $cut), 'rest' => substr($held, $cut)] : null;
    }
    private static function record_starts($bytes) {
        $starts = [];
        for ($start = 0; $start + 5 <= strlen($bytes); $start += 5 + unpack('n', $bytes, $start + 3)[1]) {
            $starts[] = $start;
        }
        return $starts;
    }
}
"""

REQUIRES["dns/unbound_data.php"] = [
    "dns/resolver.php",
]
CODE["dns/unbound_data.php"] = r"""
class PfkubeUnboundData {
    public $zones = [], $records = [], $other = [];
    function __construct($texts) {
        $pattern = '/^[ \t]*(?:server:[ \t]*)?local-(zone|data|data-ptr):[ \t]*'
            . '(?|"([^"\n]*)"|\'([^\'\n]*)\'|(\S+))[ \t]*(\w*)/m';
        foreach ($texts as $text) {
            $offset = 0;
            while (preg_match($pattern, $text, $found, PREG_OFFSET_CAPTURE, $offset)) {
                $this->add($found[1][0], trim($found[2][0]), $found[3][0]);
                $offset = $found[0][1] + strlen($found[0][0]);
            }
        }
    }
    function add($directive, $value, $zone_type) {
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
    static function zone_of($name, $zones) {
        foreach (PfkubeClaims::lineage($name) as $zone) {
            if (isset($zones[$zone])) return $zone;
        }
        return null;
    }
}
"""

REQUIRES["dns/unbound_includes.php"] = [
    "dns/resolver.php",
    "dns/unbound_data.php",
]
CODE["dns/unbound_includes.php"] = r"""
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
    function each($lines = null, $file = '', $depth = 0) {
        $in_view = false;
        foreach ($lines ?? explode("\n", $this->main) as $line) {
            if (preg_match('/^\s*(view|server):/', $line, $clause)) $in_view = $clause[1] === 'view';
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
    private function python_lists() {
        if (!preg_match('/^\s*python-script:.*pfb_unbound/m', $this->main)) return;
        foreach (['data' => 'name', 'zone' => 'zone'] as $list => $kind) {
            $file = self::FOLDER . "/pfb_py_{$list}.txt";
            foreach (pfkube_lines($file) as $line) yield [$file, $kind, strtolower(explode(',', $line)[1] ?? '')];
        }
    }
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
        foreach ($below as $name => [$key, $reason]) {
            if (PfkubeUnboundData::zone_of((string) $name, $own_zones) === null) $claims->reasons[$key] = $reason;
        }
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
"""

REQUIRES["haproxy/check.php"] = [
    "core/config.php",
    "core/errors.php",
    "haproxy/rendering.php",
    "haproxy/saved.php",
]
CODE["haproxy/check.php"] = r"""
class PfkubeHaproxyCheck {
    private $job, $state, $refusals = [];
    function __construct($job, $state) { [$this->job, $this->state] = [$job, $state]; }
    function refusals() {
        $frontends = PfkubeHaproxySaved::frontends();
        foreach ($this->job['unused_backends'] as $number => $backend) {
            $frontends[] = [
                'name' => "pfkube-check-{$number}", 'status' => 'active', 'type' => 'http',
                'backend_serverpool' => $backend,
                'a_extaddr' => ['item' => [['extaddr' => 'localhost_ipv4', 'extaddr_port' => '1']]],
            ];
        }
        $messages = '';
        try {
            $valid = pfkube_pretending(PfkubeHaproxySaved::FRONTENDS, $frontends, function () use (&$messages) {
                return haproxy_check_and_run($messages, false);
            });
            $rendered = pfkube_read('/var/etc/haproxy_test/haproxy.cfg');
        } finally {
            pfkube_remove_folder('/var/etc/haproxy_test');
        }
        if (!$valid && !$this->refuse_certificates($messages) && !$this->refuse_lines($messages, $rendered)) {
            throw new PfkubeFailure("HAProxy rejects the new config:\n" . self::plain($messages));
        }
        $this->refuse_sockets($rendered);
        return $this->refusals;
    }
    private function refuse_certificates($messages) {
        preg_match_all('/_([0-9a-f]+)\.pem\b/', implode("\n", self::message_lines($messages)), $found);
        $names = array_intersect_key($this->job['written_certificates'], array_flip($found[1]));
        $reason = "the firewall's HAProxy cannot load it; have it issued again, with a stronger key or chain";
        if ($names) $this->refusals[] = new PfkubeRefusal('certificates', 'invalid', array_fill_keys($names, $reason));
        return (bool) $names;
    }
    private function refuse_lines($messages, $rendered) {
        $alerts = $reasons = [];
        foreach (self::message_lines($messages) as $message) {
            if (!preg_match('/^\[ALERT\].*?haproxy\.cfg:(\d+)\]? ?:? *(.*)/', $message, $found)) continue;
            $alerts[$found[1]] = $alerts[$found[1]] ?? rtrim($found[2], '. ');
        }
        $type = $section = null;
        foreach (explode("\n", $rendered) as $index => $line) {
            if (preg_match(PfkubeHaproxyRendering::SECTION, $line, $found)) [$type, $section] = explode(' ', $found[1]);
            $alert = $alerts[$index + 1] ?? null;
            if ($section === null || $alert === null) continue;
            $authors = self::authors($type, $section, trim($line));
            foreach (array_intersect($authors, $this->job["written_{$type}s"]) as $name) {
                $reasons["haproxy_{$type}s"][$name] = "HAProxy rejects it ({$alert}); correct that";
            }
        }
        foreach ($reasons as $kind => $by_name) $this->refusals[] = new PfkubeRefusal($kind, 'invalid', $by_name);
        return (bool) $reasons;
    }
    private static function authors($type, $section, $line) {
        if ($type === 'backend') return [$section];
        $members = array_filter(PfkubeHaproxySaved::frontends(), function ($frontend) use ($section) {
            return PfkubeHaproxySaved::parent_of($frontend) === $section;
        });
        if (count($members) < 2) return [$section];
        $authors = array_filter($members, function ($member) use ($line) { return self::has_line($member, $line); });
        return array_column($authors, 'name');
    }
    private static function has_line($frontend, $line) {
        $custom = array_column(pfkube_rows(pfkube_dig($frontend, 'a_actionitems/item')), 'customcustomaction');
        foreach (array_filter($custom) as $directive) {
            if ($line === $directive || strpos($line, "{$directive} ") === 0) return true;
        }
        $raw = PfkubeHaproxySaved::is_shared($frontend) ? '' : base64_decode($frontend['advanced'] ?? '');
        return in_array($line, array_map('trim', explode("\n", $raw)), true);
    }
    private function refuse_sockets($rendered) {
        if ($this->state === 'disabled' || $this->state === 'standby') return;
        $live = PfkubeHaproxyRendering::LIVE . '/haproxy.cfg';
        $held = $this->binds($this->state === 'running' ? pfkube_read($live) : '');
        $reasons = $ports = [];
        foreach ($this->binds($rendered) as [$frontend, $address, $port]) {
            $written = in_array($frontend, $this->job['written_frontends'], true);
            if ($written && $address === '') {
                $problem = 'its interface has no address, so it would listen on all';
            } else {
                $problem = $this->bind_problem($address ?: '0.0.0.0', $port, $held);
            }
            if (!$problem) continue;
            if (!$written) throw new PfkubeFailure("The frontend {$frontend} cannot start: {$problem}.");
            $reasons[$frontend] = $problem;
            $ports[$frontend] = $port;
        }
        if ($reasons) $this->refusals[] = new PfkubeRefusal('haproxy_frontends', 'invalid', $reasons, $ports);
    }
    private function binds($text) {
        $binds = [];
        $type = $section = '';
        foreach (explode("\n", $text) as $line) {
            if (preg_match(PfkubeHaproxyRendering::SECTION, $line, $found)) [$type, $section] = explode(' ', $found[1]);
            if (!preg_match('/^\s*bind\s+(\S*):(\d+)\s(?!.*\btransparent\b)/', "{$line} ", $found)) continue;
            if ($type === 'frontend') $binds[] = [$section, $found[1], $found[2]];
        }
        return $binds;
    }
    private function bind_problem($address, $port, $held) {
        foreach ($held as [, $other, $other_port]) {
            $overlaps = $other === $address || array_intersect([$other, $address], ['', '0.0.0.0', '::']);
            if ($other_port === $port && $overlaps) return '';
        }
        $socket = pfkube_host_and_port($address, $port);
        $message = '';
        if (@stream_socket_server("tcp://{$socket}", $code, $message, STREAM_SERVER_BIND)) return '';
        if (stripos($message, 'in use') !== false) {
            return "HAProxy cannot listen on {$socket}, as another program does; choose another port";
        }
        $coming = in_array($address, array_column(pfkube_rows(pfkube_get('virtualip/vip')), 'subnet'), true);
        if ($coming || stripos($message, 'assign') === false) return '';
        return "HAProxy cannot listen on {$socket}, which is no address of the firewall; add it as a virtual IP";
    }
    private static function message_lines($html) {
        $lines = preg_split('/\s*(<br\s*\/?>|\n)\s*/', (string) $html, -1, PREG_SPLIT_NO_EMPTY);
        return array_map(function ($line) { return html_entity_decode(strip_tags($line), ENT_QUOTES); }, $lines);
    }
    static function plain($html) {
        $lines = preg_grep('/^\[NOTICE\]/', self::message_lines($html), PREG_GREP_INVERT);
        return implode("\n", array_slice($lines, -20));
    }
}
"""

REQUIRES["haproxy/difference.php"] = [
    "haproxy/routes.php",
    "haproxy/servers.php",
    "haproxy/tls.php",
]
CODE["haproxy/difference.php"] = r"""
class PfkubeHaproxyDifference {
    private $process, $saved, $backends, $routes, $servers, $tls;
    function __construct($process, $saved, $sections, $backends) {
        [$this->process, $this->saved, $this->backends] = [$process, $saved, $backends];
        $sections = array_intersect($sections, array_keys($saved->lines));
        $this->routes = new PfkubeHaproxyRoutes($process, $saved, $sections);
        $free = array_filter($sections, [$this, 'has_free_servers']);
        $this->servers = new PfkubeHaproxyServers($process, $saved, $free);
        $this->tls = new PfkubeHaproxyTls($process, $saved, $sections);
    }
    private function has_free_servers($section) {
        $special = preg_grep('/^(server-template |disabled$)/', $this->saved->lines[$section]);
        return !empty($this->backends[$section]) && !$special;
    }
    function stale() { return array_merge($this->routes->stale(), $this->servers->stale(), $this->tls->stale()); }
    function obstacle($tables) {
        return $this->change_of_structure() ?: $this->routes->obstacle($tables) ?: $this->servers->obstacle()
            ?: $this->tls->obstacle();
    }
    private function change_of_structure() {
        $loaded = $this->process->loaded();
        if (!$loaded->lines) return 'it runs an earlier haproxy.cfg than the one on the disk';
        if ($new = array_diff_key($this->saved->lines, $loaded->lines)) return 'the ' . key($new) . ' is new';
        $gone = array_diff_key($loaded->lines, $this->saved->lines, $this->backends);
        if ($gone) return 'the ' . key($gone) . ' has gone';
        foreach (array_keys($this->saved->lines) as $section) {
            $change = $this->change_in($section, $loaded);
            if ($change) return 'the ' . ($section ?: 'global section') . " {$change}";
        }
        return '';
    }
    private function change_in($section, $loaded) {
        $saved = $this->saved;
        if ($saved->has_lookups($section) && !$loaded->has_lookups($section)) {
            return 'gets the rules that let its routes change while it runs';
        }
        if (!$saved->has_settings_of($loaded, $section)) return 'has other settings';
        if (array_diff_assoc($saved->files[$section] ?? [], $loaded->files[$section] ?? [])) return 'has other files';
        if (!$this->has_free_servers($section) && $saved->server_lines($section) !== $loaded->server_lines($section)) {
            return 'has other servers, and is hand-made or has one that is no plain address';
        }
        return '';
    }
    function present_tables() { return $this->routes->present_tables(); }
    function mend($tables) {
        $this->servers->bring_in();
        $this->tls->change();
        $this->routes->change($tables);
        $this->servers->drain();
        $this->process->record();
    }
}
"""

REQUIRES["haproxy/haproxy.php"] = [
    "network/filter.php",
    "haproxy/check.php",
    "haproxy/difference.php",
    "haproxy/saved.php",
]
CODE["haproxy/haproxy.php"] = r"""
class PfkubeHaproxy extends PfkubeService {
    const SYNC_SCRIPT = '/usr/local/pkg/haproxy/haproxy_sync.sh';
    private $earlier_tables;
    function title() { return 'HAProxy'; }
    function load() { return pfkube_include('/usr/local/pkg/haproxy/haproxy.inc'); }
    function unapplied_edits() { return file_exists('/var/run/haproxy.conf.dirty'); }
    function unapplied_rules() { return (new PfkubeFilter())->unapplied_edits(); }
    function needs() {
        return array_merge(
            ['haproxy_check_and_run', 'haproxy_writeconf', 'get_carp_interface_status', 'lock', 'unlock', 'mwexec_bg'],
            (new PfkubeFilter())->needs()
        );
    }
    function would_apply_edits() {
        $reloads_filter = $this->job['transparent'] && $this->state() !== 'standby';
        return $this->unapplied_edits() || ($reloads_filter && $this->unapplied_rules());
    }
    function lasting_steps($path) {
        return self::syncs() && strpos($path, 'installedpackages/haproxy/ha_') === 0 ? 3 : 1;
    }
    private static function syncs() { return pfkube_get('installedpackages/haproxy/enablesync') !== null; }
    function state() {
        if (pfkube_get('installedpackages/haproxy/enable') === null) return 'disabled';
        $carp = pfkube_get('installedpackages/haproxy/carpdev');
        if ($carp !== null && !$this->is_master($carp)) return 'standby';
        return PfkubeHaproxyProcess::serving_pid() ? 'running' : 'stopped';
    }
    private function is_master($address) {
        foreach (pfkube_rows(pfkube_get('virtualip/vip')) as $vip) {
            if (($vip['mode'] ?? '') === 'carp' && ($vip['subnet'] ?? '') === $address) {
                return get_carp_interface_status("_vip{$vip['uniqid']}") === 'MASTER';
            }
        }
        return false;
    }
    function details() {
        $ours = $details = [];
        foreach (PfkubeHaproxySaved::backends() as $backend) {
            $lines = PfkubeHaproxySaved::raw_lines($backend);
            if ($this->is_ours($lines)) $ours[$backend['name']] = strpos($lines, ' moved=') !== false;
        }
        if (!$ours) return [];
        $process = new PfkubeHaproxyProcess();
        foreach ($process->servers() as $proxy => $servers) {
            $backend = PfkubeHaproxyRendering::name_of(PfkubeHaproxyRendering::section_of($proxy));
            foreach (isset($ours[$backend]) ? $servers : [] as $name => $server) {
                if ($process->is_leaving($proxy, $name)) {
                    $details['draining'][$backend][] = (string) $name;
                } elseif ($ours[$backend] && $server['is_down']) {
                    $details['down'][$backend][] = $server['address'];
                }
            }
        }
        return array_map(function ($by_backend) { return (object) $by_backend; }, $details);
    }
    function drift() {
        $ours = $this->our_sections();
        if (!$ours) return [];
        alias_make_table();
        return PfkubeHaproxyRendering::with_config(function ($saved) use ($ours) {
            $process = new PfkubeHaproxyProcess();
            $backends = PfkubeHaproxySaved::changeable_backends();
            $files = $process->files();
            $drift = [];
            foreach (array_intersect_key($ours, $saved->lines + $files->lines) as $section => $is_shared) {
                $is_in_step = $saved->has_settings_of($files, $section, $is_shared)
                    && $saved->contents($section) === $files->contents($section)
                    && (empty($backends[$section]) || $saved->server_lines($section) === $files->server_lines($section))
                    && $saved->has_settings_of($process->loaded(), $section, $is_shared);
                if (!$is_in_step) $drift[] = $section;
            }
            if (!$process->takes_commands()) return $drift;
            $difference = new PfkubeHaproxyDifference($process, $saved, array_keys($ours), $backends);
            return array_values(array_unique(array_merge($drift, $difference->stale())));
        });
    }
    private function our_sections() {
        $ours = [];
        foreach (PfkubeHaproxySaved::frontends() as $frontend) {
            if (!$this->is_ours($frontend['desc'] ?? '')) continue;
            $ours['frontend ' . PfkubeHaproxySaved::parent_of($frontend)] = PfkubeHaproxySaved::is_shared($frontend);
        }
        foreach (PfkubeHaproxySaved::backends() as $backend) {
            if ($this->is_ours(PfkubeHaproxySaved::raw_lines($backend))) $ours["backend {$backend['name']}"] = false;
        }
        return $ours;
    }
    function check() {
        alias_make_table();
        $this->refusals = (new PfkubeHaproxyCheck($this->job, $this->state()))->refusals();
        $applies = in_array($this->name, $this->order['apply'], true);
        if ($this->refusals || !$applies || !isset($this->job['tables'])) return;
        $process = new PfkubeHaproxyProcess();
        $judge = function ($saved) use ($process) {
            return self::difference($process, $saved)->obstacle($this->job['tables']);
        };
        $this->obstacle = $this->obstacle_in($process) ?: PfkubeHaproxyRendering::with_config($judge);
    }
    private function obstacle_in($process) {
        if ($this->state() !== 'running') return 'it does not run';
        $oldest = PfkubeHaproxyProcess::OLDEST;
        return $process->takes_commands() ? '' : "its version is {$process->version}, and the commands need {$oldest}";
    }
    private static function difference($process, $saved) {
        $backends = PfkubeHaproxySaved::changeable_backends();
        return new PfkubeHaproxyDifference($process, $saved, array_keys($saved->lines), $backends);
    }
    function apply() {
        alias_make_table();
        if (isset($this->job['tables']) && !$this->obstacle) {
            $lock = lock('haproxy', LOCK_EX);
            try {
                $this->obstacle = $this->change_running();
            } catch (PfkubeFailure $failure) {
                $this->obstacle = $failure->getMessage();
            } finally {
                unlock($lock);
            }
            if (!$this->obstacle) return $this->follow_up();
            $this->warnings[] = "HAProxy is reloaded after all, as {$this->obstacle}.";
        }
        $this->reload();
    }
    private function change_running() {
        $process = new PfkubeHaproxyProcess();
        if ($obstacle = $this->obstacle_in($process)) return $obstacle;
        $process->record();
        haproxy_writeconf(PfkubeHaproxyRendering::LIVE);
        $saved = PfkubeHaproxyRendering::in(PfkubeHaproxyRendering::LIVE);
        $difference = self::difference($process, $saved);
        $tables = $this->earlier_tables ?? $this->job['tables'];
        if ($obstacle = $difference->obstacle($tables)) return $obstacle;
        $this->earlier_tables = $difference->present_tables();
        $difference->mend($tables);
        unset($difference);
        foreach (self::difference(new PfkubeHaproxyProcess(), $saved)->stale() as $section) {
            return "the {$section} still differs after the commands";
        }
        return '';
    }
    private function follow_up() {
        if (function_exists('haproxy_updateocsp')) haproxy_updateocsp(false);
        if (self::syncs() && is_file(self::SYNC_SCRIPT)) mwexec_bg(self::SYNC_SCRIPT);
    }
    private function reload() {
        $state = $this->state();
        if ($state === 'disabled') {
            if (PfkubeHaproxyProcess::serving_pid()) haproxy_check_and_run($messages, true);
            return;
        }
        $before = PfkubeHaproxyProcess::serving_pid();
        if ($before) (new PfkubeHaproxyProcess())->try_to_record();
        $messages = $GLOBALS['haproxy_run_message'] = '';
        if (!haproxy_check_and_run($messages, true)) {
            $said = PfkubeHaproxyCheck::plain($messages);
            throw new PfkubeFailure("HAProxy did not start with the new config:\n{$said}");
        }
        $replaced = function () use ($before) {
            return !in_array(PfkubeHaproxyProcess::serving_pid(), [0, $before], true);
        };
        if ($state !== 'standby' && !$this->wait_for($replaced)) {
            throw new PfkubeFailure('No new HAProxy process answers after the reload. See the system log.');
        }
        @unlink(PfkubeHaproxyProcess::RECORD);
    }
}
PfkubeAgent::$services['haproxy'] = new PfkubeHaproxy();
"""

REQUIRES["haproxy/process.php"] = [
    "haproxy/socket.php",
    "haproxy/rendering.php",
]
CODE["haproxy/process.php"] = r"""
class PfkubeHaproxyProcess {
    const OLDEST = '2.6.12';
    const RECORD = '/var/run/pfkube-haproxy.loaded';
    public $pid, $version;
    public $origins = [], $phases = [];
    private $uptime, $loaded, $files;
    function __construct() {
        $info = self::info() + ['Pid' => 0, 'Uptime_sec' => 0, 'Version' => '0'];
        [$this->pid, $this->uptime] = [(int) $info['Pid'], (int) $info['Uptime_sec']];
        $this->version = strtok($info['Version'], '-');
        $record = json_decode(pfkube_read(self::RECORD), true);
        if (!$record || $record['pid'] !== $this->pid || $record['uptime'] > $this->uptime) return;
        [$this->origins, $this->phases] = [$record['origins'], $record['phases']];
        $this->loaded = new PfkubeHaproxyRendering();
        foreach ($record['loaded'] as $part => $value) $this->loaded->$part = $value;
    }
    static function serving_pid() { return (int) (self::info()['Pid'] ?? 0); }
    private static function info() {
        $info = [];
        foreach (PfkubeHaproxySocket::ask('show info') as $line) {
            [$key, $value] = explode(': ', "{$line}: ");
            $info[$key] = $value;
        }
        return $info;
    }
    function takes_commands() { return version_compare($this->version, self::OLDEST, '>='); }
    function files() { return $this->files = $this->files ?? PfkubeHaproxyRendering::in(PfkubeHaproxyRendering::LIVE); }
    function loaded() {
        if ($this->loaded) return $this->loaded;
        clearstatcache();
        $started = @filemtime('/var/run/haproxy.pid');
        $is_known = !$started || @filemtime(PfkubeHaproxyRendering::LIVE . '/haproxy.cfg') <= $started;
        $this->loaded = $is_known ? clone $this->files() : new PfkubeHaproxyRendering();
        return $this->loaded;
    }
    function record() {
        if (!$this->try_to_record()) throw new PfkubeFailure('the file ' . self::RECORD . ' cannot be written');
    }
    function try_to_record() {
        $record = ['pid' => $this->pid, 'uptime' => $this->uptime, 'loaded' => $this->loaded()];
        $record += ['origins' => $this->origins, 'phases' => $this->phases];
        $text = json_encode($record, JSON_INVALID_UTF8_SUBSTITUTE);
        $draft = self::RECORD . '.new';
        return @file_put_contents($draft, $text) === strlen($text) && rename($draft, self::RECORD);
    }
    function servers() {
        $servers = [];
        foreach (PfkubeHaproxySocket::ask('show servers state') as $line) {
            $fields = explode(' ', $line);
            if (count($fields) < 19 || $fields[0] === '#') continue;
            $servers[$fields[1]][$fields[3]] = [
                'address' => $fields[4], 'port' => $fields[18], 'is_down' => $fields[5] === '0',
                'is_held' => ((int) $fields[6] & 0x09) !== 0,
            ];
        }
        return $servers;
    }
    function is_leaving($proxy, $name) { return is_int($this->phases[$proxy][$name] ?? null); }
}
"""

REQUIRES["haproxy/rendering.php"] = [
    "core/system.php",
]
CODE["haproxy/rendering.php"] = r"""
class PfkubeHaproxyRendering {
    const LIVE = '/var/etc/haproxy';
    const SECTION = '/^((?:frontend|backend) \S+?)(?:-merged|_ipv(?:ANY|4|6))?\s*$/';
    const ROUTE = '/^(acl pfkube_([a-z2-7]{8}_\d+|replaced) |use_backend .* !pfkube_replaced\b'
        . '|http-request set-var\(txn\.pfkube_(host|zone|path|asked|[a-z2-7]{8}_climbs))/';
    const LOOKUP = '/^(acl pfkube_table_|use_backend %\[var\(txn\.pfkube_to\)\])/';
    const ACCEPT_HELLO = 'tcp-request content accept if { req.ssl_hello_type 1 }';
    const FRESH_STATE = 'load-server-state-from-file none # pfkube';
    public $lines = [], $routes = [], $lists = [], $files = [];
    public $patterns = [];
    public $servers = [];
    public $certificates = [], $entries = [];
    private $folder;
    static function with_config($action) {
        $scratch = '/var/etc/haproxy_pfkube';
        try {
            haproxy_writeconf($scratch);
            return $action(self::in($scratch));
        } finally {
            pfkube_remove_folder($scratch);
        }
    }
    static function in($folder) {
        $rendering = new self();
        $rendering->folder = $folder;
        $section = $proxy = '';
        foreach (pfkube_lines("{$folder}/haproxy.cfg") as $index => $line) {
            $line = str_replace($folder, self::LIVE, $line);
            if (preg_match(self::SECTION, $line, $found)) {
                [$section, $proxy] = [$found[1], preg_split('/\s+/', $line)[1]];
                $rendering->lines[$section] = $rendering->lines[$section] ?? [];
                if (self::is_backend($section)) $rendering->servers[$proxy] = [];
            } elseif (($line = self::squeezed($line)) !== '' && $line[0] !== '#' && $line !== self::FRESH_STATE) {
                $rendering->take($line, $index + 1, $section, $proxy);
                $rendering->take_files($line, $section);
            }
        }
        return $rendering;
    }
    static function is_backend($section) { return strpos($section, 'backend ') === 0; }
    static function name_of($section) { return explode(' ', $section, 2)[1] ?? ''; }
    static function section_of($proxy) { return 'backend ' . preg_replace('/_ipv(ANY|4|6)$/', '', $proxy); }
    private static function squeezed($line) { return trim(preg_replace('/\s+/', ' ', $line)); }
    static function digest_of($patterns) {
        sort($patterns, SORT_STRING);
        return sha1(implode(' ', $patterns));
    }
    static function list_entry($line) {
        preg_match('/^(\S+) ?(?:\[([^\]]*)\])? ?(.*)/', self::squeezed($line), $found);
        return [trim("{$found[1]} {$found[3]}"), trim($found[2])];
    }
    private function take($line, $number, $section, $proxy) {
        if (self::is_backend($section) && preg_match('/^server (\S+) (.*)/', $line, $found)) {
            $this->servers[$proxy][$found[1]] = preg_replace('/ id \d+/', '', $found[2], 1);
        } elseif (preg_match(self::ROUTE, $line)) {
            $this->routes[$section] = sha1(($this->routes[$section] ?? '') . $line);
            if (preg_match('/^acl \S+ \S+ -m (?:str|beg|end) (?!-)([^"\'#\\\\]+)$/', $line, $found)) {
                $this->patterns[$section][$number] = self::digest_of(explode(' ', $found[1]));
            }
        } elseif (strpos($line, self::ACCEPT_HELLO) !== 0 || !in_array($line, $this->lines[$section] ?? [], true)) {
            $this->lines[$section][] = $line;
        }
    }
    private function take_files($line, $section) {
        preg_match_all('~(\S+) (' . self::LIVE . '/\S+)~', $line, $mentions, PREG_SET_ORDER);
        foreach ($mentions as [, $keyword, $path]) {
            if ($keyword === 'crt-list') {
                $this->lists[$section] = $path;
                if (!isset($this->entries[$path])) $this->take_list($path);
            } elseif ($keyword !== 'crl-file') {
                $this->files[$section][$path] = sha1($this->read($path));
            }
        }
    }
    private function take_list($path) {
        $this->entries[$path] = [];
        $text = str_replace($this->folder, self::LIVE, $this->read($path));
        foreach (preg_split('/\s*\n/', $text, -1, PREG_SPLIT_NO_EMPTY) as $line) {
            [$entry, $options] = self::list_entry($line);
            $this->entries[$path][$entry] = $options;
            $file = strtok($entry, ' ');
            $pem = $this->read($file);
            preg_match('/-----BEGIN CERTIFICATE-----([^-]*)/', $pem, $leaf);
            $this->certificates[$file] = ['leaf' => sha1(base64_decode($leaf[1] ?? '')), 'file' => sha1($pem)];
        }
    }
    function read($path) { return pfkube_read(str_replace(self::LIVE, $this->folder, $path)); }
    function has($path) { return is_file(str_replace(self::LIVE, $this->folder, $path)); }
    function has_lookups($section) { return (bool) preg_grep(self::LOOKUP, $this->lines[$section] ?? []); }
    function has_settings_of($other, $section, $ignores_binds = false) {
        $settings = function ($rendering) use ($section, $ignores_binds) {
            $lines = $rendering->lines[$section] ?? ['missing'];
            if (!$this->has_lookups($section)) $lines = preg_grep(self::LOOKUP, $lines, PREG_GREP_INVERT);
            if ($ignores_binds) $lines = preg_grep('/^bind /', $lines, PREG_GREP_INVERT);
            return [array_values($lines), $rendering->proxies($section)];
        };
        return $settings($this) === $settings($other);
    }
    function contents($section) {
        $entries = $this->entries[$this->lists[$section] ?? ''] ?? [];
        $files = [];
        foreach (array_keys($entries) as $entry) $files[] = $this->certificates[strtok($entry, ' ')];
        return [$this->routes[$section] ?? '', $entries, $files];
    }
    function server_lines($section) {
        $lines = [];
        foreach ($this->proxies($section) as $proxy) $lines = array_merge($lines, array_values($this->servers[$proxy]));
        sort($lines, SORT_STRING);
        return $lines;
    }
    function proxies($section) {
        if (!self::is_backend($section)) return [];
        $name = self::name_of($section);
        $names = ["{$name}_ipvANY", "{$name}_ipv4", "{$name}_ipv6"];
        return array_filter($names, function ($proxy) { return isset($this->servers[$proxy]); });
    }
}
"""

REQUIRES["haproxy/routes.php"] = [
    "haproxy/process.php",
]
CODE["haproxy/routes.php"] = r"""
class PfkubeHaproxyRoutes {
    const MAPS = ['/dev/././null', '/dev/./null'];
    private $running = [];
    private $process, $saved, $stale = [], $acls;
    function __construct($process, $saved, $sections) {
        [$this->process, $this->saved] = [$process, $saved];
        $intact = $this->read_tables();
        foreach (preg_grep('/^frontend /', $sections) as $section) {
            $name = PfkubeHaproxyRendering::name_of($section);
            $table = $this->running[$name] ?? null;
            $serving = $table ? $table['rules'] : $process->loaded()->routes[$section] ?? '';
            $is_intact = $table ? $intact[$name] : $this->has_its_patterns($section);
            if (!$is_intact || $serving !== ($saved->routes[$section] ?? '')) $this->stale[] = $section;
        }
    }
    private function read_tables() {
        $lines = $notes = $intact = [];
        foreach (self::MAPS as $map) {
            foreach (PfkubeHaproxySocket::ask("show map {$map}") as $line) {
                if (preg_match('/^\S+ (tag|for):([^\s\/]+) (\S+)$/', $line, $found)) {
                    $notes[$found[1]][$found[2]] = $found[3];
                } elseif (preg_match('/^\S+ ((?|=(\w{12}):\S+|\S*\/(?:other|\*?\.?)(\w{12})) \S+)$/', $line, $found)) {
                    $lines[$found[2]][$map] = $lines[$found[2]][$map] ?? '';
                    $lines[$found[2]][$map] .= "{$found[1]}\n";
                }
            }
        }
        foreach ($notes['tag'] ?? [] as $name => $tag) {
            [$rules, $digest] = explode(':', ($notes['for'][$name] ?? 'unknown') . ':');
            $this->running[$name] = ['tag' => $tag, 'maps' => $lines[$tag] ?? [], 'rules' => $rules];
            $intact[$name] = $digest === self::digest($this->running[$name]);
        }
        return $intact;
    }
    private static function digest($table) {
        return sha1(sha1($table['maps'][self::MAPS[0]] ?? '') . sha1($table['maps'][self::MAPS[1]] ?? ''));
    }
    private function has_its_patterns($section) {
        foreach ($this->process->loaded()->patterns[$section] ?? [] as $number => $digest) {
            $this->acls = $this->acls ?? self::acls_by_line();
            $patterns = [];
            foreach (PfkubeHaproxySocket::ask('show acl #' . ($this->acls[$number] ?? '')) as $line) {
                $patterns[] = explode(' ', $line, 2)[1] ?? '';
            }
            if (PfkubeHaproxyRendering::digest_of($patterns) !== $digest) return false;
        }
        return true;
    }
    private static function acls_by_line() {
        $ids = [];
        foreach (PfkubeHaproxySocket::ask('show acl') as $line) {
            if (preg_match("/^(\d+) \(\) acl .* line (\d+)\b/", $line, $found)) $ids[$found[2]] = $found[1];
        }
        return $ids;
    }
    function stale() { return $this->stale; }
    function obstacle($tables) {
        foreach ($this->stale as $section) {
            $name = PfkubeHaproxyRendering::name_of($section);
            $table = $tables[$name] ?? null;
            if (is_string($table)) return $table;
            $fits = $table && ($table['rules'] ?? $this->rules($name)) === $this->rules($name);
            if (!$fits || !$this->process->loaded()->has_lookups($section)) return "the rules of the {$section} change";
        }
        return '';
    }
    private function rules($name) { return $this->saved->routes["frontend {$name}"] ?? ''; }
    function present_tables() {
        $tables = [];
        foreach ($this->stale as $section) {
            $name = PfkubeHaproxyRendering::name_of($section);
            $started = ['tag' => '', 'maps' => [], 'rules' => $this->process->loaded()->routes[$section] ?? ''];
            $tables[$name] = $this->running[$name] ?? $started;
        }
        return $tables;
    }
    function change($tables) {
        if (!$this->stale) return;
        $chosen = $this->running;
        foreach (array_map('PfkubeHaproxyRendering::name_of', $this->stale) as $name) {
            $chosen[$name] = $tables[$name] + ['rules' => $this->rules($name)];
        }
        $notes = '';
        foreach ($chosen as $name => $table) {
            $digest = self::digest($table);
            if ($table['tag']) $notes .= "tag:{$name} {$table['tag']}\nfor:{$name} {$table['rules']}:{$digest}\n";
        }
        $by_tag = array_column($chosen, 'maps', 'tag') + array_column($this->running, 'maps', 'tag');
        foreach (self::MAPS as $place => $map) {
            self::replace($map, array_merge(array_column($by_tag, $map), $place ? [$notes] : []));
        }
    }
    private static function replace($map, $texts) {
        $version = (int) strrchr(PfkubeHaproxySocket::tell("prepare map {$map}", '/^New version created: \d+$/'), ' ');
        foreach ($texts as $text) {
            for ($start = 0; $start < strlen($text); $start += strlen($lines)) {
                $lines = substr($text, $start, PfkubeHaproxySocket::MAX_PAYLOAD);
                $lines = substr($lines, 0, strrpos($lines, "\n") + 1);
                PfkubeHaproxySocket::tell("add map @{$version} {$map}", '/^$/', $lines);
            }
        }
        PfkubeHaproxySocket::tell("commit map @{$version} {$map}");
    }
}
"""

REQUIRES["haproxy/saved.php"] = [
    "core/config.php",
]
CODE["haproxy/saved.php"] = r"""
class PfkubeHaproxySaved {
    const FRONTENDS = 'installedpackages/haproxy/ha_backends/item';
    static function frontends() { return pfkube_rows(pfkube_get(self::FRONTENDS)); }
    static function backends() { return pfkube_rows(pfkube_get('installedpackages/haproxy/ha_pools/item')); }
    static function raw_lines($backend) { return base64_decode($backend['advanced_backend'] ?? ''); }
    static function is_shared($frontend) { return ($frontend['secondary'] ?? '') === 'yes'; }
    static function parent_of($frontend) {
        return self::is_shared($frontend) ? $frontend['primary_frontend'] : $frontend['name'];
    }
    static function changeable_backends() {
        $backends = [];
        foreach (self::backends() as $backend) {
            $names = array_filter(pfkube_rows(pfkube_dig($backend, 'ha_servers/item')), function ($server) {
                return !@inet_pton($server['address'] ?? '');
            });
            $is_marked = strpos(self::raw_lines($backend), '[pfkube') !== false;
            $backends["backend {$backend['name']}"] = $is_marked && !$names;
        }
        return $backends;
    }
}
"""

REQUIRES["haproxy/servers.php"] = [
    "haproxy/process.php",
]
CODE["haproxy/servers.php"] = r"""
class PfkubeHaproxyServers {
    const OPTIONS = '/^( (backup|check|check-send-proxy|check-ssl|disabled|send-proxy|send-proxy-v2|ssl)'
        . '| (alpn|ca-file|check-alpn|check-sni|downinter|fall|fastinter|inter|maxconn|maxqueue|on-marked-down|port'
        . '|proto|rise|slowstart|sni|verify|verifyhost|weight) [\w.,:()\/-]+)*$/';
    const SECONDS_BEFORE_DELETION = 10;
    private $process, $saved, $running;
    private $chosen = [], $surplus = [];
    function __construct($process, $saved, $sections) {
        [$this->process, $this->saved, $this->running] = [$process, $saved, $process->servers()];
        foreach ($sections as $section) {
            foreach ($saved->proxies($section) as $proxy) $this->match($proxy);
        }
    }
    private function match($proxy) {
        $fitting = [];
        foreach (array_keys($this->running[$proxy] ?? []) as $name) {
            $key = $this->origin($proxy, $name) . ' ' . $this->line($proxy, $name);
            if (!isset($fitting[$key]) || !$this->process->is_leaving($proxy, $name)) $fitting[$key] = $name;
        }
        $this->chosen[$proxy] = [];
        foreach ($this->saved->servers[$proxy] as $name => $line) {
            $this->chosen[$proxy][$name] = $fitting["{$name} {$line}"] ?? null;
        }
        $this->surplus[$proxy] = array_diff(array_keys($this->running[$proxy] ?? []), $this->chosen[$proxy]);
    }
    private function origin($proxy, $name) { return (string) ($this->process->origins[$proxy][$name] ?? $name); }
    private function line($proxy, $name) { return $this->process->loaded()->servers[$proxy][$name] ?? ''; }
    private function is_settled($proxy, $name) {
        return $name !== null && !isset($this->process->phases[$proxy][$name]);
    }
    private static function parts($line) {
        preg_match('/^(\S*?)(?::(\d+))?( .*|)$/', str_replace(' resolvers globalresolvers', '', $line), $found);
        return [$found[1], $found[2], $found[3]];
    }
    private function is_astray($proxy, $name) {
        [$address, $port] = self::parts($this->line($proxy, $name));
        if (!$port || !@inet_pton($address)) return false;
        $found = $this->running[$proxy][$name];
        return @inet_pton($found['address']) !== inet_pton($address) || $found['port'] !== $port;
    }
    private function is_drained($proxy, $name) {
        return $this->process->is_leaving($proxy, $name) && $this->running[$proxy][$name]['is_held'];
    }
    private function is_stale($proxy) {
        foreach ($this->chosen[$proxy] as $name) {
            if (!$this->is_settled($proxy, $name) || $this->is_astray($proxy, $name)) return true;
        }
        foreach ($this->surplus[$proxy] as $name) {
            if (!$this->is_drained($proxy, $name)) return true;
        }
        return false;
    }
    private function stale_proxies() { return array_filter(array_keys($this->chosen), [$this, 'is_stale']); }
    function stale() { return array_map('PfkubeHaproxyRendering::section_of', $this->stale_proxies()); }
    function obstacle() {
        foreach ($this->stale_proxies() as $proxy) {
            $section = PfkubeHaproxyRendering::section_of($proxy);
            $lines = $this->saved->lines[$section];
            if (preg_grep('/ usesrc clientip/', $lines)) return "the {$section} is transparent";
            $with_global = array_merge($lines, $this->saved->lines['']);
            $special = preg_grep('/^(default-server|use-server|cookie) /', $with_global);
            if ($special) return "the {$section} uses " . strtok(reset($special), ' ');
            foreach (array_keys($this->chosen[$proxy], null, true) as $name) {
                if ($reason = $this->obstacle_to_adding($proxy, $name, $lines)) return "the {$section} {$reason}";
            }
        }
        return '';
    }
    private function obstacle_to_adding($proxy, $name, $lines) {
        $hashes = preg_grep('/^balance (?!(roundrobin|leastconn|first|random)\b)/', $lines);
        if (in_array('balance static-rr', $lines, true) || ($hashes && !preg_grep('/^hash-type consistent/', $lines))) {
            return 'balances in a way that fixes its servers';
        }
        [$address, $port, $options] = self::parts($this->saved->servers[$proxy][$name]);
        if (!$port || !@inet_pton($address) || !preg_match(self::OPTIONS, $options)) {
            return "has a server, {$name}, with an address or option that only a start can take";
        }
        $earlier = $this->line($proxy, $this->predecessor($proxy, $name));
        $settings = preg_replace('/ (backup|disabled|weight \d+)/', '', [$options, self::parts($earlier)[2]]);
        return $earlier && $settings[0] !== $settings[1] ? 'has other settings' : '';
    }
    private function predecessor($proxy, $name) {
        foreach ($this->surplus[$proxy] as $old) {
            if ($this->origin($proxy, $old) === (string) $name && $this->is_settled($proxy, $old)) return $old;
        }
        return '';
    }
    function bring_in() {
        $this->delete_idle();
        $joining = [];
        foreach ($this->stale_proxies() as $proxy) {
            foreach ($this->chosen[$proxy] as $origin => $name) {
                if ($name !== null && $this->is_astray($proxy, $name)) {
                    [$address, $port] = self::parts($this->saved->servers[$proxy][$origin]);
                    PfkubeHaproxySocket::tell("set server {$proxy}/{$name} addr {$address} port {$port}", '//');
                }
                if ($this->is_settled($proxy, $name)) continue;
                $joining[] = [$proxy, $name ?? $this->enrol($proxy, $origin), $this->stays_disabled($proxy, $origin)];
            }
        }
        if (!$joining) return;
        foreach ($joining as [$proxy, $name]) $this->process->phases[$proxy][$name] = 'joining';
        $this->process->record();
        foreach ($joining as [$proxy, $name, $stays_disabled]) {
            [$address, $port, $options] = self::parts($this->line($proxy, $name));
            if (!isset($this->running[$proxy][$name])) {
                $line = "{$address}:{$port}" . str_replace(' disabled', '', $options);
                PfkubeHaproxySocket::tell("add server {$proxy}/{$name} {$line}", '/New server registered/');
            }
            if (preg_match('/ check( |$)/', $options)) PfkubeHaproxySocket::tell("enable health {$proxy}/{$name}");
            if (!$stays_disabled) PfkubeHaproxySocket::tell("set server {$proxy}/{$name} state ready");
            unset($this->process->phases[$proxy][$name]);
        }
    }
    private function enrol($proxy, $origin) {
        $name = $origin;
        for ($number = 2; isset($this->running[$proxy][$name]); $number++) $name = "{$origin}:{$number}";
        $this->process->origins[$proxy][$name] = $origin;
        $this->process->loaded()->servers[$proxy][$name] = $this->saved->servers[$proxy][$origin];
        return $name;
    }
    private function stays_disabled($proxy, $origin) {
        $says_so = function ($line) { return strpos("{$line} ", ' disabled ') !== false; };
        $old = $this->predecessor($proxy, $origin);
        $by_hand = $old !== '' && $this->running[$proxy][$old]['is_held'] && !$says_so($this->line($proxy, $old));
        return $by_hand || $says_so($this->saved->servers[$proxy][$origin]);
    }
    function drain() {
        $leaving = [];
        foreach ($this->surplus as $proxy => $names) {
            foreach ($names as $name) {
                if (!$this->is_drained($proxy, $name)) $leaving[] = [$proxy, $name];
            }
        }
        if (!$leaving) return;
        foreach ($leaving as [$proxy, $name]) $this->process->phases[$proxy][$name] = time();
        $this->process->record();
        foreach ($leaving as [$proxy, $name]) {
            $cuts = strpos($this->line($proxy, $name), ' on-marked-down ') !== false;
            PfkubeHaproxySocket::tell("set server {$proxy}/{$name} state " . ($cuts ? 'drain' : 'maint'));
        }
    }
    private function delete_idle() {
        foreach ($this->surplus as $proxy => $names) {
            $due = array_filter($names, function ($name) use ($proxy) {
                return $this->is_drained($proxy, $name)
                    && time() - $this->process->phases[$proxy][$name] > self::SECONDS_BEFORE_DELETION;
            });
            foreach ($due ? array_intersect($due, self::idle($proxy)) : [] as $name) {
                PfkubeHaproxySocket::tell("set server {$proxy}/{$name} state maint");
                if (PfkubeHaproxySocket::tell("del server {$proxy}/{$name}", '//') !== 'Server deleted.') continue;
                unset($this->running[$proxy][$name], $this->process->loaded()->servers[$proxy][$name]);
                unset($this->process->origins[$proxy][$name], $this->process->phases[$proxy][$name]);
                $this->surplus[$proxy] = array_diff($this->surplus[$proxy], [$name]);
            }
        }
    }
    private static function idle($proxy) {
        $column = null;
        $idle = [];
        foreach (PfkubeHaproxySocket::ask("show servers conn {$proxy}") as $line) {
            $fields = explode(' ', ltrim($line, '# '));
            if ($line[0] === '#') $column = array_search('used_cur', $fields, true);
            if ($column && ($fields[$column] ?? '') === '0') $idle[] = explode('/', $fields[0])[1];
        }
        return $idle;
    }
}
"""

REQUIRES["haproxy/socket.php"] = [
    "core/errors.php",
]
CODE["haproxy/socket.php"] = r"""
class PfkubeHaproxySocket {
    const MAX_PAYLOAD = 14000;
    static function ask($command) {
        try {
            yield from self::lines($command);
        } catch (PfkubeFailure $failure) {
            return;
        }
    }
    static function tell($command, $expected = '/^$/', $payload = '') {
        $lines = self::lines($payload === '' ? $command : "{$command} <<\n{$payload}");
        $answer = implode(' ', iterator_to_array($lines));
        if (preg_match($expected, $answer)) return $answer;
        $words = substr(preg_replace('~[\w+/=]{40,}~', '...', $answer), 0, 200);
        $verb = implode(' ', array_slice(explode(' ', $command), 0, 3));
        throw new PfkubeFailure("it did not take the command '{$verb}' ({$words})");
    }
    private static function lines($command) {
        $socket = @stream_socket_client('unix:///tmp/haproxy.socket', $code, $message, 5);
        if ($socket) {
            stream_set_timeout($socket, 5);
            @fwrite($socket, "{$command}\n");
        }
        $last = null;
        while ($socket && ($line = @fgets($socket)) !== false) {
            if (($last = trim($line)) !== '') yield $last;
        }
        if ($last === null) throw new PfkubeFailure('its admin socket did not answer');
    }
}
"""

REQUIRES["haproxy/tls.php"] = [
    "haproxy/process.php",
]
CODE["haproxy/tls.php"] = r"""
class PfkubeHaproxyTls {
    private $process, $saved, $stale = [];
    private $running = [];
    private $outdated = [];
    function __construct($process, $saved, $sections) {
        [$this->process, $this->saved] = [$process, $saved];
        foreach (array_intersect_key($saved->lists, array_flip($sections)) as $section => $list) {
            $this->running[$list] = [];
            foreach (PfkubeHaproxySocket::ask("show ssl crt-list -n {$list}") as $line) {
                if (!preg_match('~^(/\S+):(\d+)(.*)~', $line, $found)) continue;
                [$entry] = PfkubeHaproxyRendering::list_entry($found[1] . $found[3]);
                $this->running[$list][$entry] = "{$found[1]}:{$found[2]}";
            }
            $outdated = array_filter(self::files(array_keys($saved->entries[$list])), [$this, 'is_outdated']);
            $this->outdated += array_fill_keys($outdated, true);
            if ($outdated || $this->coming($list) || $this->going($list)) $this->stale[$section] = $list;
        }
    }
    private static function file($entry) { return strtok($entry, ' '); }
    private static function files($entries) { return array_unique(array_map([self::class, 'file'], $entries)); }
    private function coming($list) {
        return array_keys(array_diff_key($this->saved->entries[$list], $this->running[$list]));
    }
    private function going($list) {
        return array_keys(array_diff_key($this->running[$list], $this->saved->entries[$list]));
    }
    private function is_outdated($file) {
        $wanted = $this->saved->certificates[$file];
        if ($wanted !== ($this->process->loaded()->certificates[$file] ?? null)) return true;
        $facts = iterator_to_array(PfkubeHaproxySocket::ask("show ssl cert {$file}"));
        return !preg_grep("/^SHA1 FingerPrint: {$wanted['leaf']}$/i", $facts);
    }
    function stale() { return array_keys($this->stale); }
    function obstacle() {
        foreach ($this->stale as $section => $list) {
            if ($reason = $this->obstacle_in($list)) return "the {$section} {$reason}";
        }
        return '';
    }
    private function obstacle_in($list) {
        [$entries, $loaded] = [$this->saved->entries[$list], $this->process->loaded()->entries[$list]];
        if (key($entries) !== key($this->running[$list])) return 'has another default certificate';
        if (array_diff_assoc(array_intersect_key($entries, $loaded), $loaded)) return 'has other TLS options';
        foreach (array_intersect(self::files(array_keys($entries)), array_keys($this->outdated)) as $file) {
            $is_large = strlen($this->payload($file)) > PfkubeHaproxySocket::MAX_PAYLOAD;
            if ($is_large || $this->saved->has("{$file}.ocsp")) return 'has a certificate with OCSP or a long chain';
        }
        foreach ($this->coming($list) as $entry) {
            if (strlen($entry) > PfkubeHaproxySocket::MAX_PAYLOAD) return 'has a certificate for very many hosts';
        }
        if ($name = $this->contested_name($list)) return "has two certificates for {$name}";
        if ($name = $this->moving_name($list)) return "serves {$name} with another certificate, and renews the old one";
        return '';
    }
    private function contested_name($list) {
        $changed = [];
        foreach (array_keys($this->saved->entries[$list]) as $entry) {
            $leaf = $this->saved->certificates[self::file($entry)]['leaf'];
            $is_changed = isset($this->outdated[self::file($entry)]) || !isset($this->running[$list][$entry]);
            foreach ($this->names($entry) as $name) {
                if (($changed[$name] ?? $leaf) !== $leaf) return $name;
                if ($is_changed) $changed[$name] = $leaf;
            }
        }
        return '';
    }
    private function moving_name($list) {
        $staying = [];
        foreach (array_keys($this->saved->entries[$list]) as $entry) {
            foreach ($this->names($entry) as $name) $staying[$name][self::file($entry)] = true;
        }
        foreach ($this->going($list) as $entry) {
            $file = self::file($entry);
            foreach (isset($this->outdated[$file]) ? $this->names($entry) : [] as $name) {
                $files = $staying[$name] ?? $staying['*' . strstr($name, '.')] ?? [];
                if ($files && !isset($files[$file])) return $name;
            }
        }
        return '';
    }
    private function names($entry) {
        $filter = array_slice(explode(' ', strtolower($entry)), 1);
        if ($filter) return preg_grep('/^!/', $filter, PREG_GREP_INVERT);
        $certificate = @openssl_x509_parse($this->saved->read(self::file($entry)));
        preg_match_all('/DNS:([^,\s]+)/', $certificate['extensions']['subjectAltName'] ?? '', $found);
        return array_map('strtolower', array_merge($found[1], (array) ($certificate['subject']['CN'] ?? [])));
    }
    private function payload($file) { return preg_replace('/\s*\n/', "\n", trim($this->saved->read($file)) . "\n"); }
    function change() {
        if (!$this->stale) return;
        $known = $this->files_in_process();
        foreach ($this->stale as $list) {
            $coming = [];
            foreach ($this->coming($list) as $entry) $coming[self::file($entry)][] = $entry;
            $files = self::files(array_keys($this->saved->entries[$list]));
            $renewed = array_intersect($files, array_keys($this->outdated), $known);
            foreach (array_merge(array_diff($files, $renewed), $renewed) as $file) {
                if (isset($this->outdated[$file])) $this->send($file, in_array($file, $known, true));
                foreach ($coming[$file] ?? [] as $entry) $this->add($list, $entry);
            }
            foreach ($this->going($list) as $entry) {
                PfkubeHaproxySocket::tell("del ssl crt-list {$list} {$this->running[$list][$entry]}", '/deleted/');
            }
            $this->process->loaded()->entries[$list] = $this->saved->entries[$list];
            foreach (array_diff(self::files($this->going($list)), array_keys($this->saved->certificates)) as $file) {
                PfkubeHaproxySocket::tell("del ssl cert {$file}", '/deleted/');
                unset($this->process->loaded()->certificates[$file]);
            }
        }
    }
    private function files_in_process() {
        $lines = iterator_to_array(PfkubeHaproxySocket::ask('show ssl cert'));
        foreach (preg_grep('~^\*/~', $lines) as $open) {
            PfkubeHaproxySocket::tell('abort ssl cert ' . substr($open, 1), '/aborted/');
        }
        return preg_grep('~^/~', $lines);
    }
    private function send($file, $is_known) {
        if (!$is_known) PfkubeHaproxySocket::tell("new ssl cert {$file}", '/New empty certificate store/');
        PfkubeHaproxySocket::tell("set ssl cert {$file}", '/Transaction (created|updated)/', $this->payload($file));
        PfkubeHaproxySocket::tell("commit ssl cert {$file}", '/Success!/');
        $this->process->loaded()->certificates[$file] = $this->saved->certificates[$file];
    }
    private function add($list, $entry) {
        $options = $this->saved->entries[$list][$entry];
        [$file, $filter] = explode(' ', $entry, 2) + ['', ''];
        $line = trim(implode(' ', array_filter([$file, $options ? "[{$options}]" : '', $filter])));
        PfkubeHaproxySocket::tell("add ssl crt-list {$list}", '/Success!/', "{$line}\n");
    }
}
"""

REQUIRES["network/aliases.php"] = [
    "network/nat.php",
]
CODE["network/aliases.php"] = r"""
class PfkubeAliases extends PfkubeNat {
    private $found;
    function title() { return 'Firewall (aliases)'; }
    function needs() { return array_merge(parent::needs(), ['is_validaliasname']); }
    function load() {
        $this->found = self::names();
        return parent::load();
    }
    private static function names() { return array_column(pfkube_rows(pfkube_get('aliases/alias')), 'name'); }
    function check() {
        $reserved = array_merge($GLOBALS['pf_reserved_keywords'] ?? [], $GLOBALS['reserved_table_names'] ?? [],
            array_column(pfkube_rows(pfkube_get('ifgroups/ifgroupentry')), 'ifname'));
        $reserved = array_map('strtolower', array_merge(array_keys($reserved), array_filter($reserved, 'is_string')));
        $reasons = [];
        foreach (array_diff(self::names(), $this->found) as $name) {
            if (is_validaliasname($name) && !in_array(strtolower($name), $reserved, true)) continue;
            $reasons[$name] = 'pfSense keeps that name for a protocol, a port, an interface group or a word of pf; '
                . 'choose another';
        }
        if ($reasons) throw new PfkubeRefusal('aliases', 'invalid', $reasons);
    }
}
PfkubeAgent::$services['aliases'] = new PfkubeAliases();
"""

REQUIRES["network/filter.php"] = [
    "core/transaction.php",
]
CODE["network/filter.php"] = r"""
class PfkubeFilter extends PfkubeService {
    function title() { return 'Firewall (rules)'; }
    function needs() { return ['alias_make_table', 'filter_configure_sync', 'is_subsystem_dirty']; }
    function state() { return 'running'; }
    function drift() { return []; }
    function check() {}
    function load() {
        array_map('pfkube_include', ['shaper.inc', 'ipsec.inc', 'vpn.inc']);
        return pfkube_include('filter.inc');
    }
    function unapplied_edits() {
        return (bool) array_filter(['filter', 'aliases', 'natconf', 'shaper'], 'is_subsystem_dirty');
    }
    function apply() {
        $family = array_filter(array_map(function ($name) { return PfkubeAgent::$services[$name]; },
            $this->order['apply']), function ($service) { return $service instanceof PfkubeFilter; });
        if ($this !== end($family)) return;
        $this->reload();
        foreach ($family as $service) $service->after_reload();
    }
    function after_reload() {}
    private function reload() {
        alias_make_table();
        if (filter_configure_sync(false) === 0) return;
        if (pfkube_get('system/disablefilter') !== null) {
            $this->warnings[] = 'Packet filtering is off under System > Advanced > Firewall & NAT, so no rule or '
                . 'port forward has any effect.';
            return;
        }
        $said = explode("\n", trim(pfkube_read('/var/run/filter_reload_status')));
        throw new PfkubeFailure('pf did not load the rules, and keeps the earlier ones: ' . end($said)
            . "\nSee Status > Filter Reload.");
    }
}
PfkubeAgent::$services['filter'] = new PfkubeFilter();
"""

REQUIRES["network/nat.php"] = [
    "network/filter.php",
]
CODE["network/nat.php"] = r"""
class PfkubeNat extends PfkubeFilter {
    function title() { return 'Firewall (NAT)'; }
    function journal() {
        $stale = array_merge($this->unfinished() ?? [], $this->job['stale'] ?? []);
        return array_values(array_unique($stale, SORT_REGULAR));
    }
    function after_reload() {
        $stale = [];
        foreach ($this->unfinished() ?? [] as $target) $stale[inet_pton($target[0])][] = array_slice($target, 1);
        if (!$stale) return;
        $failed = 0;
        foreach (self::states_to($stale) as $id) {
            if (pfkube_exec(['/sbin/pfctl', '-k', 'id', '-k', $id])[0] !== 0) $failed++;
        }
        if ($failed) {
            $this->warnings[] = "{$failed} UDP states to a removed target could not be cleared, so their clients may "
                . 'get no answer. Clear them under Diagnostics > States.';
        }
    }
    private static function states_to($stale) {
        $ids = [];
        $is_stale = false;
        $listing = popen('/sbin/pfctl -vvss 2>/dev/null', 'r');
        while (($line = fgets($listing)) !== false) {
            if ($line[0] !== ' ') {
                $is_stale = preg_match('/^\S+ udp (?|(\S+) .*<- |.* -> (\S+))/', $line, $target)
                    && preg_match('/^(?|(.*)\[(\d+)\]|(.*):(\d+))$/', $target[1], $parts)
                    && array_filter($stale[(string) @inet_pton($parts[1])] ?? [], function ($ports) use ($parts) {
                        return $ports[0] <= $parts[2] && $parts[2] <= $ports[1];
                    });
            } elseif ($is_stale && preg_match('/ id: ([0-9a-f]+) creatorid: ([0-9a-f]+)/', $line, $found)) {
                $ids[] = "{$found[1]}/{$found[2]}";
            }
        }
        pclose($listing);
        return $ids;
    }
}
PfkubeAgent::$services['nat'] = new PfkubeNat();
"""

REQUIRES["network/virtual_ips.php"] = [
    "network/filter.php",
]
CODE["network/virtual_ips.php"] = r"""
class PfkubeVirtualIps extends PfkubeFilter {
    private $found;
    function title() { return 'Firewall (virtual IPs)'; }
    function unapplied_edits() { return is_subsystem_dirty('vip') || parent::unapplied_edits(); }
    function needs() {
        return array_merge(parent::needs(), [
            'does_vip_exist', 'get_carp_status', 'get_interface_ip', 'get_interface_ipv6', 'interface_carp_configure',
            'interface_ipalias_configure', 'interface_vip_bring_down', 'is_ipaddrv6', 'set_single_sysctl',
        ]);
    }
    function load() {
        $this->found = $this->saved();
        return parent::load() && pfkube_include('interfaces.inc');
    }
    private function saved() {
        $vips = pfkube_rows(pfkube_get('virtualip/vip'));
        $by_id = array_column($vips, null, 'uniqid');
        $saved = [];
        foreach (['carp', 'ipalias'] as $mode) {
            foreach ($vips as $vip) {
                if (($vip['mode'] ?? '') !== $mode || !isset($vip['interface'], $vip['subnet'])) continue;
                $root = $vip;
                if (strpos($vip['interface'], '_vip') === 0) {
                    $root = $by_id[substr($vip['interface'], strlen('_vip'))] ?? $vip;
                }
                $place = [
                    'mode' => $mode, 'interface' => $root['interface'], 'subnet' => $vip['subnet'],
                    'subnet_bits' => $vip['subnet_bits'] ?? '', 'vhid' => $root['vhid'] ?? '',
                ];
                $saved[] = ['vip' => array_diff_key($vip, ['descr' => 0]), 'place' => $place,
                    'ours' => $this->is_ours($vip['descr'] ?? '')];
            }
        }
        return $saved;
    }
    private static function is_enabled($place) {
        return $place['interface'] === 'lo0' || pfkube_get("interfaces/{$place['interface']}/enable") !== null;
    }
    function details() {
        $found = [];
        foreach (pfkube_rows(pfkube_get('interfaces')) as $key => $interface) {
            [$four, $six] = [$interface['ipaddr'] ?? '', $interface['ipaddrv6'] ?? ''];
            if ($four && strpos($four, '.') === false) $found["{$key}_ipv4"] = get_interface_ip($key);
            if ($six && strpos($six, ':') === false) $found["{$key}_ipv6"] = get_interface_ipv6($key);
        }
        return array_filter($found) ? ['addresses' => $found] : [];
    }
    function drift() {
        $missing = [];
        foreach ($this->saved() as ['vip' => $vip, 'place' => $place, 'ours' => $ours]) {
            if (!$ours || !self::is_enabled($place) || ($place['vhid'] !== '' && !get_carp_status())) continue;
            if (!does_vip_exist($vip)) $missing[] = $vip['subnet'];
        }
        return $missing;
    }
    function journal() {
        $places = $this->unfinished() ?? [];
        $planned = $this->saved();
        foreach ([[$this->found, $planned], [$planned, $this->found]] as [$these, $those]) {
            $unchanged = array_map([$this, 'fingerprint'], $those);
            foreach ($these as $entry) {
                if (!in_array($this->fingerprint($entry), $unchanged, true)) $places[] = $entry['place'];
            }
        }
        return array_values(array_unique($places, SORT_REGULAR));
    }
    private function fingerprint($entry) { return pfkube_fingerprint([$entry['vip'], $entry['place']]); }
    function apply() {
        $saved = $this->saved();
        $touched = $this->unfinished() ?? [];
        foreach ($touched as $place) {
            if (!in_array($place, array_column($saved, 'place'), true)) interface_vip_bring_down($place);
        }
        $due = array_merge(array_column($touched, 'subnet'), $this->drift());
        $raised = [];
        foreach ($saved as ['vip' => $vip, 'place' => $place]) {
            if (!in_array($vip['subnet'], $due, true) || !self::is_enabled($place)) continue;
            if ($vip['mode'] === 'carp') {
                $this->raise_carp($vip);
            } elseif (!does_vip_exist($vip)) {
                interface_ipalias_configure($vip);
            }
            $raised[] = $vip;
        }
        foreach ($raised as $vip) $this->confirm($vip);
        parent::apply();
    }
    private function raise_carp($vip) {
        pfkube_pretending('virtualip/vip', [$vip], function () use ($vip) { interface_carp_configure($vip); });
        if (function_exists('enable_carp')) {
            enable_carp();
        } else {
            set_single_sysctl('net.inet.carp.allow', '1');
        }
    }
    private function confirm($vip) {
        if (!$this->wait_for(function () use ($vip) { return does_vip_exist($vip); })) {
            throw new PfkubeFailure("The virtual IP {$vip['subnet']} did not come up. "
                . 'Check its interface under Status > Interfaces, and the system log.');
        }
        if (!is_ipaddrv6($vip['subnet'])) return;
        $this->wait_for(function () use ($vip) {
            return @stream_socket_server("udp://[{$vip['subnet']}]:0", $code, $message, STREAM_SERVER_BIND);
        });
    }
}
PfkubeAgent::$services['virtual_ips'] = new PfkubeVirtualIps();
"""

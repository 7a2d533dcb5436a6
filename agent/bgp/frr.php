<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The FRR package, whose reload runs in the background and reports nothing.

require_once __DIR__ . '/bgp.php';

class PfkubeFrr extends PfkubeBgp {
    const VTYSH = '/usr/local/bin/vtysh';
    const DAEMONS = [
        'zebra' => 'frr', 'mgmtd' => 'frr', 'staticd' => 'frr', 'bgpd' => 'frrbgp', 'bfdd' => 'frrbfd',
        'ospfd' => 'frrospfd', 'ospf6d' => 'frrospf6d', 'ripd' => 'frrripd',
    ];
    // Only lines that every FRR version prints back as they were given. The second set is checked after a change.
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

    // Before the integrated config, rendering wrote the live file and every apply was a restart.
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

    // While one of these is down, the package restarts FRR instead of reloading it. Old ones watch fewer.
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

    // What each live session has agreed on. The listing is long, so it is read only where a hold time is set.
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

    // By neighbour, the rest of each of its lines in the default BGP instance.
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
        // FRR prints no hop count for iBGP, and versions differ in what they repeat of a member's group.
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

    // Some versions print a permit of length 0 as `any`, so neither is compared.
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
        // Only a verdict on a line counts: vtysh also fails for want of files that the first start creates.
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

    // Some versions judge only new routes by a changed prefix list. A soft clear resets no session.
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

    // A reload makes two passes, and the second would put back what an overlapping reload has removed.
    private function await_reload() {
        $this->wait_for(function () {
            return pfkube_exec(['/bin/pgrep', '-f', '/frr-[r]eload(\.py)?( |$)'])[0] !== 0;
        });
    }

    protected function disable() {
        $this->await_reload();
        // The package stops FRR when its switch is off, but does nothing when it finds no settings at all.
        $switch = (string) $this->setting('frr', 'enable');
        pfkube_pretending('installedpackages/frr/config/0/enable', $switch, function () { frr_generate_config(); });
        if ($this->is_switched_on()) return;
        $this->confirm(function () {
            return is_process_running('bgpd') ? 'its BGP daemon still runs' : '';
        }, 'Stop it under Status > Services.');
    }
}
PfkubeAgent::$services['frr'] = new PfkubeFrr();

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The OpenBGPD package. It reads bgpctl's text, as the bgpctl of pfSense 2.4.5 has no JSON.

require_once __DIR__ . '/bgp.php';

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

    // Some versions write a large AS as two numbers with a dot.
    private function as_number($text) {
        $parts = array_map('intval', explode('.', (string) $text));
        return count($parts) > 1 ? $parts[0] * 65536 + $parts[1] : $parts[0];
    }

    // By address; null if the daemon does not answer.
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

    // By address, each neighbour that the package gives a block.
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
        // The last column is the number of prefixes once a session is established, and its state before.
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

    // bgpd names only the number of a line.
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
        // The package ignores that bgpd refuses the file, for which an entry of the operator's is enough.
        $file = '/var/etc/openbgpd/bgpd.conf';
        [$code, $output] = pfkube_exec([self::BGPD, '-n', '-f', $file]);
        if ($code !== 0) $this->reject($output, pfkube_read($file));
        if ($state === 'standby') return;
        $removed = $this->changed('peers');
        $this->confirm(function () use ($removed) {
            $running = $this->running();
            return $running === null ? 'it does not answer' : $this->in_words($this->differences($running, $removed));
        }, 'See Status > System Logs > Routing.');
        // bgpctl does not list a password or a timer, so only its answer to a reload shows that one has arrived.
        if ($state !== 'running' || !$this->job['alters_neighbors']) return;
        $this->confirm(function () {
            $answer = pfkube_exec([self::BGPCTL, 'reload'])[1];
            return strpos($answer, 'request processed') === false ? 'bgpctl reload says ' . trim($answer) : '';
        }, 'See Status > System Logs > Routing.');
    }
}
PfkubeAgent::$services['openbgpd'] = new PfkubeOpenbgp();

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Port forwards, and the UDP states that a change leaves behind.

require_once __DIR__ . '/filter.php';

class PfkubeNat extends PfkubeFilter {
    function title() { return 'Firewall (NAT)'; }

    // Each target that UDP no longer goes to: an address, a first and a last port.
    function journal() {
        $stale = array_merge($this->unfinished() ?? [], $this->job['stale'] ?? []);
        return array_values(array_unique($stale, SORT_REGULAR));
    }

    // One by one, since pfctl can choose by address only with no regard to protocol or port.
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

    // An incoming state names its target first, and an outgoing one last. IPv6 has its port in brackets.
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

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Virtual IPs. They extend the filter, as a change of addresses also reloads that.

require_once __DIR__ . '/filter.php';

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

    // Each VIP, CARP ones first, with its place: all that cannot change while the address is up.
    private function saved() {
        $vips = pfkube_rows(pfkube_get('virtualip/vip'));
        $by_id = array_column($vips, null, 'uniqid');
        $saved = [];
        foreach (['carp', 'ipalias'] as $mode) {
            foreach ($vips as $vip) {
                if (($vip['mode'] ?? '') !== $mode || !isset($vip['interface'], $vip['subnet'])) continue;
                // An IP alias can ride on a CARP address, which it names as its interface.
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

    // The addresses that the config does not hold, such as that of a WAN on DHCP.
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
            // An operator who disables CARP for maintenance takes its addresses down on purpose.
            if (!$ours || !self::is_enabled($place) || ($place['vhid'] !== '' && !get_carp_status())) continue;
            if (!does_vip_exist($vip)) $missing[] = $vip['subnet'];
        }
        return $missing;
    }

    // The places of each changed VIP before and after, so that either config can be reached. No password is in it.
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
        // pfSense 2.6 would take down and bring up every IP alias that it finds on the same interface.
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
        // Nothing can listen on an IPv6 address until the search for a duplicate has ended.
        $this->wait_for(function () use ($vip) {
            return @stream_socket_server("udp://[{$vip['subnet']}]:0", $code, $message, STREAM_SERVER_BIND);
        });
    }
}
PfkubeAgent::$services['virtual_ips'] = new PfkubeVirtualIps();

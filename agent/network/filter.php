<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The packet filter. Aliases, NAT and virtual IPs extend it, and one reload serves them all.

require_once __DIR__ . '/../core/transaction.php';

class PfkubeFilter extends PfkubeService {
    function title() { return 'Firewall (rules)'; }
    function needs() { return ['alias_make_table', 'filter_configure_sync', 'is_subsystem_dirty']; }
    function state() { return 'running'; }
    function drift() { return []; }
    // pfSense cannot generate a rule set without loading it.
    function check() {}

    function load() {
        // What pfSense's own script for a reload includes.
        array_map('pfkube_include', ['shaper.inc', 'ipsec.inc', 'vpn.inc']);
        return pfkube_include('filter.inc');
    }

    // A reload takes in all of these.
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
        // From 2.7 on, pfSense lists the aliases only when a request starts, and would skip a rule with a new one.
        alias_make_table();
        // With false, it spares the states of gateways that are down.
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

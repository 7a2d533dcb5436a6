<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The packet filter.

require_once __DIR__ . '/../core/transaction.php';

class PfkubeFilter extends PfkubeService {
    function title() { return 'Firewall (rules)'; }
    function load() { return pfkube_include('filter.inc'); }
    function needs() { return ['filter_configure', 'is_subsystem_dirty']; }
    function state() { return 'running'; }
    function drift() { return []; }
    // pfSense cannot generate a rule set without loading it.
    function check() {}

    // A reload takes in all of these.
    function unapplied_edits() {
        return (bool) array_filter(['filter', 'aliases', 'natconf', 'shaper'], 'is_subsystem_dirty');
    }

    // This queues the reload, as the GUI does. A load error becomes a notice there.
    function apply() { filter_configure(); }
}
PfkubeAgent::$services['filter'] = new PfkubeFilter();

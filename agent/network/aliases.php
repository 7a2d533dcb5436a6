<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Aliases. They extend NAT, as a host that leaves an alias also leaves the forwards to it.

require_once __DIR__ . '/nat.php';

class PfkubeAliases extends PfkubeNat {
    private $found;

    function title() { return 'Firewall (aliases)'; }
    function needs() { return array_merge(parent::needs(), ['is_validaliasname']); }

    function load() {
        $this->found = self::names();
        return parent::load();
    }

    private static function names() { return array_column(pfkube_rows(pfkube_get('aliases/alias')), 'name'); }

    // Only the firewall knows its services, protocols and reserved words.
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

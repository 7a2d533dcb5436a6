# SPDX-License-Identifier: GPL-3.0-or-later
"""The agent's piece for dnsmasq, which reads its overrides from /etc/hosts again on a HUP."""

from __future__ import annotations

from .resolver import RESOLVER

_DNSMASQ = r"""
class PfkubeDnsmasq extends PfkubeResolver {
    function title() { return 'dnsmasq'; }
    function unapplied_edits() { return is_subsystem_dirty('hosts'); }
    // Its hosts file has no syntax that a valid name and address could break.
    function check() {}

    function needs() {
        return array_merge(parent::needs(), ['get_interface_ip', 'sigkillbypid', 'system_hosts_generate']);
    }

    protected function listener() {
        $interfaces = array_filter(explode(',', pfkube_get('dnsmasq/interface') ?: ''));
        $address = !$interfaces || in_array('lo0', $interfaces) ? '' : get_interface_ip(reset($interfaces));
        return ($address ?: '127.0.0.1') . ':' . (pfkube_get('dnsmasq/port') ?: 53);
    }

    function drift() { return $this->differing() ?? []; }

    // Our names that are answered otherwise than they are saved; null if there are no answers.
    private function differing() {
        $wanted = $this->our_records();
        // DHCP leases follow pfSense's own lines in the file.
        $leases = (string) strstr(pfkube_read('/etc/hosts'), '# dhcpleases');
        preg_match_all('/^([^#\s]+)\s+(\S+)/m', $leases, $lines, PREG_SET_ORDER);
        foreach ($lines as [, $address, $name]) {
            if (isset($wanted[self::name($name)])) $wanted[self::name($name)][self::address_record($address)] = true;
        }
        // Only for the families that a name has: dnsmasq would pass another question on to the internet.
        $questions = [];
        foreach ($wanted as $name => $records) {
            foreach (array_keys($records) as $record) {
                $type = strtok($record, ' ');
                $questions["{$name} {$type}"] = [$name, $type];
            }
        }
        $answers = $this->ask(array_values($questions));
        if ($answers === null) return null;
        return array_map('strval', array_keys(array_filter($wanted, function ($records, $name) use ($answers) {
            return $records != ($answers[$name] ?? []);
        }, ARRAY_FILTER_USE_BOTH)));
    }

    function apply() {
        global $config;
        if ($this->state() === 'disabled') return;
        // system_hosts_generate() would also reload an enabled Unbound, which does not read that file.
        $planned = $config;
        try {
            pfkube_set('unbound/enable', null);
            $failed = system_hosts_generate();
        } finally {
            $config = $planned;
        }
        if (pfkube_get('unbound/enable') !== null && function_exists('system_dhcpleases_configure')) {
            system_dhcpleases_configure();
        }
        if ($failed) {
            throw new PfkubeFailure('pfSense could not write /etc/hosts for dnsmasq. Check its free disk space.');
        }
        if ($this->state() !== 'running') return;
        sigkillbypid('/var/run/dnsmasq.pid', 'HUP');
        $confirmed = $this->wait_for(function () use (&$differing) { return !($differing = $this->differing()); });
        if (!$confirmed) $this->fail_for($differing);
        if ($differing === null && $this->state() !== 'running') {
            throw new PfkubeFailure('dnsmasq has stopped. See its log.');
        }
        if ($differing === null) $this->warn_unconfirmed();
    }
}
PfkubeAgent::$services['dnsmasq'] = new PfkubeDnsmasq();
"""

DNSMASQ_AGENT = (RESOLVER, _DNSMASQ)

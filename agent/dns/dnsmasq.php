<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// dnsmasq, which reads its overrides from /etc/hosts again on a HUP.

require_once __DIR__ . '/resolver.php';

class PfkubeDnsmasq extends PfkubeResolver {
    function title() { return 'dnsmasq'; }
    function unapplied_edits() { return is_subsystem_dirty('hosts'); }
    // Its hosts file has no syntax that a valid name and address could break.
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

    // DHCP leases follow pfSense's own lines in the file.
    private static function leases() {
        return explode("\n", (string) strstr(pfkube_read('/etc/hosts'), '# dhcpleases'));
    }

    protected function conflicts($wanted) {
        $claims = new PfkubeClaims($wanted, $this->override_records());
        $this->tell_of_hosts($claims);
        self::tell_of_lines($claims, self::leases(), self::DHCP);
        $custom = pfkube_get('dnsmasq/custom_options') ?: '';
        // Plain before pfSense 2.7.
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

    // Reads the files that an option names.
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
        // With a real address it is the operator's wildcard or forwarder, below which a name may lie.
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

    // Our names that are answered otherwise than they are saved; null if there are no answers.
    private function differing() {
        $wanted = $this->our_records();
        preg_match_all('/^([^#\s]+)\s+(\S+)/m', implode("\n", self::leases()), $lines, PREG_SET_ORDER);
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
        $differing = [];
        foreach ($wanted as $name => $records) {
            if ($records != ($answers[$name] ?? [])) $differing[] = (string) $name;
        }
        return $differing;
    }

    function apply() {
        if ($this->state() === 'disabled') return;
        // system_hosts_generate() would also reload an enabled Unbound, which does not read that file.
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

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// What Unbound and dnsmasq share: the records that are saved, and the names that others have taken.

require_once __DIR__ . '/../core/transaction.php';
require_once __DIR__ . '/claims.php';
require_once __DIR__ . '/client.php';

// Record sets are arrays: name => ["A 192.0.2.1" => true, ...], with names in lower case and no final dot.
abstract class PfkubeResolver extends PfkubeService {
    const DHCP = 'a DHCP host or VPN client';
    // Saved names that something else has come to define, each with the reason.
    protected $lost = [];

    // Why each of these names or wildcards, given as name => whether a cluster asks for it, cannot be ours.
    abstract protected function conflicts($wanted);

    // The "host:port" on which the daemon answers this machine.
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

    // The firewall's domain and those above it, as keys.
    static function own_domains() { return array_flip(PfkubeClaims::lineage(self::name(pfkube_get('system/domain')))); }

    // An override's own name, and those of its aliases.
    private static function names_of($host) {
        $names = [];
        foreach (array_merge([$host], pfkube_rows(pfkube_dig($host, 'aliases/item'))) as $named) {
            $names[] = self::name(($named['host'] ?? '') . '.' . ($named['domain'] ?? ''));
        }
        return $names;
    }

    // The records that the overrides alone give, by name.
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

    // Tells of the hosts that pfSense serves besides the overrides: its own name and static DHCP mappings.
    protected function tell_of_hosts($claims) {
        foreach (system_hosts_entries(['hosts' => []] + (array) pfkube_get($this->name)) as $entry) {
            $claims->record(self::name($entry['fqdn']), self::address_record($entry['ipaddr']), self::DHCP);
        }
    }

    protected function refuse_taken_names() {
        $reasons = $this->job['added'] ? $this->conflicts($this->job['added']) : [];
        if ($reasons) throw new PfkubeRefusal("{$this->name}_overrides", 'conflict', $reasons);
    }

    // Of names that are answered otherwise than saved, those that a repair would not take from somebody else.
    protected function without_lost($names) {
        $this->lost = $names ? $this->conflicts(array_fill_keys($names, false)) : [];
        return array_values(array_diff($names, array_keys($this->lost)));
    }

    // The records that pfSense derives from the config in memory, for the names of this owner.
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

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// What Unbound and dnsmasq share: asking the running resolver, and comparing its answers.

require_once __DIR__ . '/../core/transaction.php';
require_once __DIR__ . '/claims.php';

// Record sets are arrays: name => ["A 192.0.2.1" => true, ...], with names in lower case and no final dot.
abstract class PfkubeResolver extends PfkubeService {
    const TYPES = ['A' => 1, 'AAAA' => 28, 'PTR' => 12];
    const AUTHORITATIVE = 0x0400;
    const TRUNCATED = 0x0200;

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

    // The records that the overrides alone give, by name.
    protected function override_records() {
        $records = [];
        foreach (pfkube_rows(pfkube_get("{$this->name}/hosts")) as $host) {
            $own = array_map([$this, 'address_record'], explode(',', $host['ip'] ?? ''));
            $own = array_fill_keys(array_filter($own), true);
            foreach (array_merge([$host], pfkube_rows(pfkube_dig($host, 'aliases/item'))) as $named) {
                $name = self::name(($named['host'] ?? '') . '.' . ($named['domain'] ?? ''));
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
            foreach (array_merge([$host], pfkube_rows(pfkube_dig($host, 'aliases/item'))) as $named) {
                $records[self::name(($named['host'] ?? '') . '.' . ($named['domain'] ?? ''))] = [];
            }
        }
        foreach ($records ? system_hosts_entries(pfkube_get($this->name)) : [] as $entry) {
            $name = self::name($entry['fqdn']);
            $record = self::address_record($entry['ipaddr']);
            if ($record && isset($records[$name])) $records[$name][$record] = true;
        }
        return $records;
    }

    // The daemon's own answers to [name, type] questions; null if it does not answer this machine.
    // Real queries, because listing its data stalls a resolver that has a large blocklist.
    protected function ask($questions) {
        $answers = [];
        $socket = @stream_socket_client("udp://{$this->listener()}");
        if (!$socket) return null;
        stream_set_read_buffer($socket, 0);
        foreach (array_chunk($questions, 32) as $round => $chunk) {
            $open = [];
            foreach ($chunk as $index => $question) $open[($round * 32 + $index) & 0xffff] = $question;
            for ($attempt = 0; $open; $attempt++) {
                if ($attempt === 3) return null;
                foreach ($open as $id => [$name, $type]) @fwrite($socket, self::query($id, $name, self::TYPES[$type]));
                while ($open && strlen($packet = self::receive($socket)) >= 12) {
                    $head = unpack('nid/nflags/nquestions/nanswers', $packet);
                    if (!isset($open[$head['id']])) continue;
                    // An access list refuses without repeating the question.
                    if (!$head['questions']) return null;
                    [$name, $type] = $open[$head['id']];
                    unset($open[$head['id']]);
                    if ($head['flags'] & self::TRUNCATED) {
                        $packet = $this->ask_over_tcp(self::query($head['id'], $name, self::TYPES[$type]));
                        if (strlen($packet) < 12) return null;
                        $head = unpack('nid/nflags/nquestions/nanswers', $packet);
                    }
                    $own = $head['flags'] & self::AUTHORITATIVE ? self::records($packet, $head['answers'], $type) : [];
                    $answers[$name] = ($answers[$name] ?? []) + $own;
                }
            }
        }
        return $answers;
    }

    // dnsmasq cuts a UDP answer off at 1232 bytes, which is about 40 IPv6 addresses.
    private function ask_over_tcp($query) {
        $socket = @stream_socket_client("tcp://{$this->listener()}", $code, $error, 3);
        if (!$socket) return '';
        stream_set_timeout($socket, 3);
        @fwrite($socket, pack('n', strlen($query)) . $query);
        $length = (string) @stream_get_contents($socket, 2);
        return strlen($length) === 2 ? (string) @stream_get_contents($socket, unpack('n', $length)[1]) : '';
    }

    private static function receive($socket) {
        $readable = [$socket];
        $none = null;
        return stream_select($readable, $none, $none, 1) ? (string) @stream_socket_recvfrom($socket, 65535) : '';
    }

    // No recursion is asked for, and EDNS allows a long answer.
    private static function query($id, $name, $type) {
        $packet = pack('n6', $id, 0, 1, 0, 0, 1);
        foreach (explode('.', $name) as $label) $packet .= chr(strlen($label)) . $label;
        return $packet . pack('CnnCnnNn', 0, $type, 1, 0, 41, 4096, 0, 0);
    }

    private static function records($packet, $count, $type) {
        $offset = 12;
        self::read_name($packet, $offset);
        $offset += 4;
        $records = [];
        for (; $count > 0 && $offset < strlen($packet); $count--) {
            self::read_name($packet, $offset);
            $head = unpack('ntype/nclass/Nttl/nlength', $packet, $offset);
            $start = $offset + 10;
            $offset = $start + $head['length'];
            if ($head['type'] !== self::TYPES[$type]) continue;
            $data = substr($packet, $start, $head['length']);
            $value = $type === 'PTR' ? self::read_name($packet, $start) : inet_ntop($data);
            $records["{$type} {$value}"] = true;
        }
        return $records;
    }

    private static function read_name($packet, &$offset) {
        $labels = [];
        $position = $offset;
        $end = null;
        for ($steps = 0; $steps < 255 && ($length = ord($packet[$position] ?? "\0")) > 0; $steps++) {
            if ($length >= 0xc0) {
                $end = $end ?? $position + 2;
                $position = unpack('n', $packet, $position)[1] & 0x3fff;
            } else {
                $labels[] = substr($packet, $position + 1, $length);
                $position += $length + 1;
            }
        }
        $offset = $end ?? $position + 1;
        return strtolower(implode('.', $labels));
    }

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

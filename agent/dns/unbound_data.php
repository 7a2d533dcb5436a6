<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// What Unbound would load from some files: its zones, and its records by name.

require_once __DIR__ . '/resolver.php';

class PfkubeUnboundData {
    public $zones = [], $records = [], $other = [];

    function __construct($texts) {
        $pattern = '/^[ \t]*(?:server:[ \t]*)?local-(zone|data|data-ptr):[ \t]*'
            . '(?|"([^"\n]*)"|\'([^\'\n]*)\'|(\S+))[ \t]*(\w*)/m';
        foreach ($texts as $text) {
            // Match by match: all matches at once would take several times the memory.
            $offset = 0;
            while (preg_match($pattern, $text, $found, PREG_OFFSET_CAPTURE, $offset)) {
                $this->add($found[1][0], trim($found[2][0]), $found[3][0]);
                $offset = $found[0][1] + strlen($found[0][0]);
            }
        }
    }

    function add($directive, $value, $zone_type) {
        $words = preg_split('/\s+/', $value);
        $name = PfkubeResolver::name($words[0]);
        $last = end($words);
        if ($directive === 'zone') {
            $this->zones[$name] = $zone_type;
        } elseif ($directive === 'data-ptr') {
            if (@inet_pton($words[0])) {
                $this->records[self::reverse($words[0])]['PTR ' . PfkubeResolver::name($last)] = true;
            }
        } elseif (preg_match('/\s(A|AAAA)\s+\S+$/i', $value) && @inet_pton($last)) {
            $this->records[$name][PfkubeResolver::address_record($last)] = true;
        } elseif (preg_match('/\sPTR\s+\S+$/i', $value)) {
            $this->records[$name]['PTR ' . PfkubeResolver::name($last)] = true;
        } else {
            $this->other[$name][] = $value;
        }
    }

    static function reverse($address) {
        $packed = inet_pton($address);
        if (strlen($packed) === 4) return implode('.', array_reverse(unpack('C*', $packed))) . '.in-addr.arpa';
        return implode('.', array_reverse(str_split(bin2hex($packed)))) . '.ip6.arpa';
    }

    function lines($name) {
        $lines = $this->other[$name] ?? [];
        foreach (array_keys($this->records[$name] ?? []) as $record) $lines[] = "{$name}. {$record}";
        return $lines;
    }

    function names_that_differ($other) {
        $names = [];
        foreach (array_keys($this->records + $other->records) as $name) {
            if ($name !== '' && ($this->records[$name] ?? []) != ($other->records[$name] ?? [])) {
                $names[] = (string) $name;
            }
        }
        return $names;
    }

    // The closest of the zones at or above a name, or null.
    static function zone_of($name, $zones) {
        foreach (PfkubeClaims::lineage($name) as $zone) {
            if (isset($zones[$zone])) return $zone;
        }
        return null;
    }
}

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Finds which of some names and wildcards are spoken for. It is told one line at a time, as a blocklist is large.

class PfkubeClaims {
    public $reasons = [];
    private $wanted, $records, $within = [], $held = [];

    // $wanted: name => whether a cluster asks for it. $zones: those of our own config, which end the way up.
    function __construct($wanted, $records, $zones = []) {
        $this->wanted = $wanted;
        $this->records = $records;
        foreach (array_keys($wanted) as $key) {
            $apex = self::apex($key);
            foreach (self::lineage($apex) as $zone) {
                $this->within[$zone][] = (string) $key;
                if (isset($zones[$zone])) break;
            }
        }
    }

    static function apex($key) { return preg_replace('/^\*\./', '', (string) $key); }

    // A name and each domain above it, the closest first.
    static function lineage($name) {
        $names = [];
        while ($name !== '') {
            $names[] = $name;
            $name = explode('.', $name, 2)[1] ?? '';
        }
        return $names;
    }

    // The wanted names and wildcards at or below a zone.
    function within($zone) { return $this->within[$zone] ?? []; }

    function from_cluster($key) { return !empty($this->wanted[$key]); }

    // Another source has this record for a name; null stands for one that is no address.
    function record($name, $record, $place) {
        foreach ([$name, "*.{$name}"] as $key) {
            if (isset($this->wanted[$key])) $this->held[$key][$record ?? 'other'] = $place;
        }
    }

    // The operator may add an address to a name. A cluster may only repeat the answer.
    function conflicts() {
        $reasons = $this->reasons;
        foreach ($this->held as $key => $theirs) {
            $name = self::apex($key);
            $ours = $this->records[$key] ?? [];
            if (array_diff_key($theirs, $ours) || ($this->from_cluster($key) && array_diff_key($ours, $theirs))) {
                $reasons[$key] = reset($theirs) . " has the name {$name}; remove it there, or choose another name";
            }
        }
        return $reasons;
    }
}

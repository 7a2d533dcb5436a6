<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The list of certificates. No daemon is behind it.

require_once __DIR__ . '/../core/transaction.php';

class PfkubeCertificates extends PfkubeService {
    private $found;

    function title() { return 'Certificates'; }
    function state() { return 'running'; }
    function unapplied_edits() { return false; }
    function drift() { return []; }
    function apply() {}

    function load() {
        $this->found = self::marked();
        return true;
    }

    // By id, the name of each certificate that has a marker.
    private static function marked() {
        $marked = array_filter(pfkube_rows(pfkube_get('cert')), function ($entry) { return isset($entry['pfkube']); });
        return array_column($marked, 'descr', 'refid');
    }

    // The plan itself knows what HAProxy uses.
    function details() {
        $mentions = self::mentions(self::marked(), ['cert', 'installedpackages/haproxy']);
        return $mentions ? ['mentions' => (object) $mentions] : [];
    }

    // Somebody may have chosen it since the read.
    function check() {
        $removed = array_diff_key($this->found, array_column(pfkube_rows(pfkube_get('cert')), 'refid', 'refid'));
        foreach (self::mentions($removed, []) as $refid => $path) {
            throw new PfkubeFailure("The certificate {$removed[$refid]} has come into use at {$path}. Run again.");
        }
    }

    // By id, a path whose value is that id. Any package may use a certificate.
    private static function mentions($wanted, $skipped) {
        global $config;
        $found = [];
        if ($wanted) self::search($config, '', $wanted, array_flip($skipped), $found);
        return $found;
    }

    private static function search($node, $path, $wanted, $skipped, &$found) {
        foreach ($node as $key => $value) {
            if (!is_array($value) && !isset($wanted[(string) $value])) continue;
            $inner = is_int($key) ? $path : ltrim("{$path}/{$key}", '/');
            if (isset($skipped[$inner])) continue;
            if (is_array($value)) {
                self::search($value, $inner, $wanted, $skipped, $found);
            } else {
                $found[$value] = $inner;
            }
        }
    }
}
PfkubeAgent::$services['certificates'] = new PfkubeCertificates();

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Reads and edits the config in memory, on any pfSense version.

require_once __DIR__ . '/errors.php';

// pfSense loads the config before it queues a call, so the copy in memory may be old.
function pfkube_reread() {
    global $config;
    clearstatcache();
    if (function_exists('config_read_file')) {
        $read = config_read_file(false, false);
    } else {
        $config = $read = parse_config(true);
    }
    if (!$read || !is_array($config)) {
        throw new PfkubeFailure('pfSense cannot read its own config.xml. See its notices.');
    }
}

function pfkube_dig($node, $path) {
    foreach (explode('/', $path) as $step) {
        if (!is_array($node) || !isset($node[$step])) return null;
        $node = $node[$step];
    }
    return $node;
}

function pfkube_get($path) {
    global $config;
    return pfkube_dig($config, $path);
}

function pfkube_rows($node) {
    return is_array($node) ? array_filter($node, 'is_array') : [];
}

// How many steps of the path exist.
function pfkube_existing_part($path) {
    $steps = explode('/', $path);
    while ($steps && pfkube_get(implode('/', $steps)) === null) array_pop($steps);
    return count($steps);
}

// Null removes the value, and the parents below the first $keep steps that this leaves empty.
function pfkube_set($path, $value, $keep = 1) {
    global $config;
    $config = pfkube_with($config, explode('/', $path), $value, $keep);
}

function pfkube_with($node, $steps, $value, $keep) {
    if (!$steps) return $value;
    $node = is_array($node) ? $node : [];
    $step = array_shift($steps);
    $child = pfkube_with($node[$step] ?? null, $steps, $value, $keep - 1);
    if ($child === null || ($child === [] && $keep <= 0)) {
        unset($node[$step]);
    } else {
        $node[$step] = $child;
    }
    return $node;
}

// Calls $action while the config in memory has that value, and drops what the call itself changes there.
function pfkube_pretending($path, $value, $action) {
    global $config;
    $real = $config;
    try {
        pfkube_set($path, $value);
        return $action();
    } finally {
        $config = $real;
    }
}

// Equal for values that differ only in how emptiness is spelt, which config.xml does not keep.
function pfkube_fingerprint($value) {
    if (!is_array($value)) return (string) $value;
    $parts = array_filter(array_map('pfkube_fingerprint', $value), 'strlen');
    return $parts ? sha1(serialize($parts)) : '';
}

// A value that pfSense cannot read back would make it fall back to an older config.
function pfkube_require_round_trip($path, $entries) {
    $file = tempnam('/tmp', 'pfkube');
    try {
        foreach (array_chunk($entries, 500) as $chunk) {
            file_put_contents($file, dump_xml_config(['item' => $chunk], 'pfsense'));
            try {
                $back = parse_xml_config($file, 'pfsense');
            } catch (Exception $error) {
                $back = null;
            }
            foreach ($chunk as $index => $entry) {
                if (pfkube_fingerprint($back['item'][$index] ?? null) === pfkube_fingerprint($entry)) continue;
                $name = is_array($back) ? "The entry " . ($entry['name'] ?? $entry['host'] ?? $index) : 'An entry';
                throw new PfkubeFailure("{$name} in {$path} would not survive in config.xml. Use plain ASCII.");
            }
        }
    } finally {
        unlink($file);
    }
}

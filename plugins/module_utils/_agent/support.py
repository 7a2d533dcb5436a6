# SPDX-License-Identifier: GPL-3.0-or-later
"""PHP helpers for every piece of the agent: config access on any pfSense version, commands and files."""

from __future__ import annotations

SUPPORT = r"""
// After a fatal error pfSense does not unlock, and a daemon started here would hold that lock for as long as it runs.
register_shutdown_function(function () {
    if (is_resource($GLOBALS['xmlrpclockkey'] ?? null)) flock($GLOBALS['xmlrpclockkey'], LOCK_UN);
});

// A failure whose message is written for the user.
class PfkubeFailure extends Exception {}

// Thrown by a check that can name the entries at fault, so that the rest can be planned without them.
class PfkubeRefusal extends Exception {
    public $reply;

    // Reasons are by name. So is the port, where that is what an entry cannot have.
    function __construct($kind, $cause, $reasons, $ports = []) {
        $this->reply = ['kind' => $kind, 'cause' => $cause, 'reasons' => (object) $reasons, 'ports' => (object) $ports];
    }
}

function pfkube_explain($error) {
    if ($error instanceof PfkubeFailure) return $error->getMessage();
    $place = basename($error->getFile()) . " line {$error->getLine()}";
    return 'PHP on the firewall raised ' . get_class($error)
        . ": {$error->getMessage()} ({$place}). Check that pfSense and its packages are up to date.";
}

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

// Package files expect these globals at their top level.
function pfkube_include($file) {
    global $config, $g;
    if (!stream_resolve_include_path($file)) return false;
    require_once($file);
    return true;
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

// Returns [exit code, output]. No argument passes through a shell unquoted.
function pfkube_exec($arguments, $folder = '/', $input = '/dev/null') {
    $command = implode(' ', array_map('escapeshellarg', $arguments));
    exec('cd ' . escapeshellarg($folder) . " && {$command} 2>&1 <" . escapeshellarg($input), $lines, $code);
    return [$code, implode("\n", $lines)];
}

function pfkube_read($file) {
    return is_file($file) ? file_get_contents($file) : '';
}

// One line at a time, as a blocklist would not fit into PHP's memory.
function pfkube_lines($file) {
    $handle = is_file($file) ? fopen($file, 'r') : false;
    while ($handle && ($line = fgets($handle)) !== false) yield $line;
}

function pfkube_remove_folder($folder) {
    pfkube_exec(['/bin/rm', '-rf', $folder]);
}
"""

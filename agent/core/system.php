<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The firewall's packages, commands, files and sockets.

// Package files expect these globals at their top level.
function pfkube_include($file) {
    global $config, $g;
    if (!stream_resolve_include_path($file)) return false;
    require_once($file);
    return true;
}

// Returns [exit code, output]. No argument passes through a shell unquoted.
function pfkube_exec($arguments, $folder = '/', $input = '/dev/null') {
    $command = implode(' ', array_map('escapeshellarg', $arguments));
    exec('cd ' . escapeshellarg($folder) . " && {$command} 2>&1 <" . escapeshellarg($input), $lines, $code);
    return [$code, implode("\n", $lines)];
}

function pfkube_host_and_port($address, $port) {
    return strpos($address, ':') === false ? "{$address}:{$port}" : "[{$address}]:{$port}";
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

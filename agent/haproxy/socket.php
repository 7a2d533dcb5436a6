<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// HAProxy's admin socket.

require_once __DIR__ . '/../core/errors.php';

class PfkubeHaproxySocket {
    // A command must fit into one of HAProxy's buffers, which have 16 KB.
    const MAX_PAYLOAD = 14000;

    // The lines of the answer. None if no process answers.
    static function ask($command) {
        try {
            yield from self::lines($command);
        } catch (PfkubeFailure $failure) {
            return;
        }
    }

    // For a command that changes something. Returns the answer, which must match the pattern.
    static function tell($command, $expected = '/^$/', $payload = '') {
        $lines = self::lines($payload === '' ? $command : "{$command} <<\n{$payload}");
        $answer = implode(' ', iterator_to_array($lines));
        if (preg_match($expected, $answer)) return $answer;
        // HAProxy may quote a payload, and that may be a key.
        $words = substr(preg_replace('~[\w+/=]{40,}~', '...', $answer), 0, 200);
        $verb = implode(' ', array_slice(explode(' ', $command), 0, 3));
        throw new PfkubeFailure("it did not take the command '{$verb}' ({$words})");
    }

    // Every answer ends with an empty line, which tells one that says nothing from a lost connection.
    private static function lines($command) {
        $socket = @stream_socket_client('unix:///tmp/haproxy.socket', $code, $message, 5);
        if ($socket) {
            stream_set_timeout($socket, 5);
            @fwrite($socket, "{$command}\n");
        }
        $last = null;
        while ($socket && ($line = @fgets($socket)) !== false) {
            if (($last = trim($line)) !== '') yield $last;
        }
        if ($last === null) throw new PfkubeFailure('its admin socket did not answer');
    }
}

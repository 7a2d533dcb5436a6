<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The remote control of Unbound.

require_once __DIR__ . '/../core/errors.php';
require_once __DIR__ . '/../core/system.php';

class PfkubeUnboundControl {
    // Only the remote-control clause: with the whole config, each call would parse the blocklists.
    const SETTINGS = '/var/unbound/remotecontrol.conf';

    static function run($arguments, $lines = null) {
        if ($lines === []) return;
        $input = tempnam('/tmp', 'pfkube');
        file_put_contents($input, implode("\n", $lines ?? []) . "\n");
        // FreeBSD's build would look for the keys below its default chroot, /usr/local/etc/unbound.
        $settings = tempnam('/tmp', 'pfkube');
        file_put_contents($settings, "server:\nchroot: \"\"\ninclude: " . self::SETTINGS . "\n");
        $command = array_merge(['/usr/local/sbin/unbound-control', '-c', $settings], $arguments);
        [$code, $output] = pfkube_exec($command, '/', $input);
        array_map('unlink', [$input, $settings]);
        if ($code !== 0 || preg_match('/^error/m', $output)) {
            throw new PfkubeFailure("unbound-control {$arguments[0]} failed: " . substr($output, 0, 1000));
        }
    }

    // Unbound can only drop all records of a name and then add new ones, one command to a connection. So both
    // connections are made ready first, and the two commands leave back to back.
    static function swap($names, $records) {
        $held = [self::prepare('local_datas', $records), self::prepare('local_datas_remove', $names)];
        if (in_array(null, $held, true)) {
            self::run(['local_datas_remove'], $names);
            self::run(['local_datas'], $records);
            return;
        }
        // The removal's last byte leaves last: when it takes effect, the addition is already waiting.
        [[$addition, $addition_bytes], [$removal, $removal_bytes]] = $held;
        fwrite($removal, substr($removal_bytes, 0, -1));
        fwrite($addition, $addition_bytes);
        fwrite($removal, substr($removal_bytes, -1));
        stream_get_contents($addition);
        stream_get_contents($removal);
    }

    // Unbound stops answering between the end of a handshake and its command. So TLS runs through a relay that holds
    // back the client's last handshake message, which TLS 1.3 allows. Returns [socket, the held bytes], or null.
    private static function prepare($command, $lines) {
        preg_match_all('/^\s*([a-z-]+):\s*"?([^"\s]+)/m', pfkube_read(self::SETTINGS), $found);
        $settings = array_combine($found[1], $found[2]);
        if (!isset($settings['control-key-file'], $settings['control-port'])) return null;
        $context = stream_context_create(['socket' => ['tcp_nodelay' => true], 'ssl' => [
            'local_cert' => $settings['control-cert-file'], 'local_pk' => $settings['control-key-file'],
            'cafile' => $settings['server-cert-file'], 'verify_peer_name' => false, 'allow_self_signed' => true,
        ]]);
        $connect = function ($address) use ($context) {
            return @stream_socket_client("tcp://{$address}", $code, $message, 2, STREAM_CLIENT_CONNECT, $context);
        };
        $relay = @stream_socket_server('tcp://127.0.0.1:0');
        $client = $relay ? $connect(stream_socket_get_name($relay, false)) : false;
        $inner = $client ? @stream_socket_accept($relay, 2) : false;
        $outer = $connect("{$settings['control-interface']}:{$settings['control-port']}");
        if (!$inner || !$outer) return null;
        foreach ([$client, $inner, $outer] as $socket) stream_set_blocking($socket, false);

        $deadline = microtime(true) + 2;
        while (($done = @stream_socket_enable_crypto($client, true, STREAM_CRYPTO_METHOD_TLSv1_3_CLIENT)) === 0) {
            if (microtime(true) > $deadline) return null;
            usleep(200);
            fwrite($outer, stream_get_contents($inner));
            fwrite($inner, stream_get_contents($outer));
        }
        // All TLS records but the last go ahead, so that Unbound has checked the certificate before the swap.
        $flight = stream_get_contents($inner);
        $last = self::start_of_last_record($flight);
        fwrite($outer, substr($flight, 0, $last));
        $text = "UBCT1 {$command}\n" . implode("\n", $lines) . "\n\x04\n";
        if (!$done || @fwrite($client, $text) !== strlen($text)) return null;
        stream_socket_shutdown($client, STREAM_SHUT_WR);
        foreach ([$inner, $outer] as $socket) {
            stream_set_blocking($socket, true);
            stream_set_timeout($socket, 5);
        }
        return [$outer, substr($flight, $last) . stream_get_contents($inner)];
    }

    // A TLS record has a head of 5 bytes, whose last two give the length of the rest.
    private static function start_of_last_record($bytes) {
        $start = $next = 0;
        while ($next + 5 <= strlen($bytes)) {
            $start = $next;
            $next = $start + 5 + unpack('n', $bytes, $start + 3)[1];
        }
        return $start;
    }
}

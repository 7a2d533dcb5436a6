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

    // Unbound can only drop all records of a name and then add new ones, one command to a connection.
    static function swap($names, $records) {
        $addition = self::prepare("UBCT1 local_datas\n", $records);
        // A name that cannot be parsed draws a reply, which shows that Unbound has begun this command.
        $removal = self::prepare("UBCT1 local_datas_remove\n..\n", $names);
        $swapped = $addition && $removal && self::send_in_order($removal, $addition);
        // Closing the connections frees an Unbound that still waits for one of them.
        $addition = $removal = null;
        if ($swapped) return;
        self::run(['local_datas_remove'], $names);
        self::run(['local_datas'], $records);
    }

    // Of two waiting connections Unbound may serve either first, but it never leaves a command half done. So the
    // addition is sent while the removal waits for its names, and is next in line when they go.
    private static function send_in_order($removal, $addition) {
        fwrite($removal['socket'], $removal['start']);
        if ((string) fread($removal['socket'], 1) === '') return false;
        fwrite($addition['socket'], $addition['start'] . $addition['rest']);
        fwrite($removal['socket'], $removal['rest']);
        return stream_get_contents($addition['socket']) && stream_get_contents($removal['socket']);
    }

    // Unbound stops answering between the end of a handshake and its command. So TLS runs through a relay that holds
    // back the client's last handshake message, which TLS 1.3 allows. Returns the socket, the held bytes up to the end
    // of the command, and those of its lines; or null.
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
        $last = max([0, ...self::record_starts($flight)]);
        fwrite($outer, substr($flight, 0, $last));
        if (!$done || @fwrite($client, $command) !== strlen($command)) return null;
        foreach ([$inner, $outer] as $socket) {
            stream_set_blocking($socket, true);
            stream_set_timeout($socket, 5);
        }
        $text = implode("\n", $lines) . "\n\x04\n";
        if (@fwrite($client, $text) !== strlen($text)) return null;
        stream_socket_shutdown($client, STREAM_SHUT_WR);
        $held = substr($flight, $last) . stream_get_contents($inner);
        // The end of the handshake is one record, and the command another.
        $cut = self::record_starts($held)[2] ?? 0;
        return $cut ? ['socket' => $outer, 'start' => substr($held, 0, $cut), 'rest' => substr($held, $cut)] : null;
    }

    // A TLS record has a head of 5 bytes, whose last two give the length of the rest.
    private static function record_starts($bytes) {
        $starts = [];
        for ($start = 0; $start + 5 <= strlen($bytes); $start += 5 + unpack('n', $bytes, $start + 3)[1]) {
            $starts[] = $start;
        }
        return $starts;
    }
}

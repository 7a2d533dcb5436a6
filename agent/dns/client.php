<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Asks a running resolver. Real queries, because listing its data stalls one that has a large blocklist.

class PfkubeDnsClient {
    const TYPES = ['A' => 1, 'AAAA' => 28, 'PTR' => 12];
    const AUTHORITATIVE = 0x0400;
    const TRUNCATED = 0x0200;
    const HEADER = 'nid/nflags/nquestions/nanswers';
    const HEADER_BYTES = 12;

    // The daemon's own answers to [name, type] questions; null if it does not answer this machine.
    static function ask($listener, $questions) {
        $answers = [];
        $socket = @stream_socket_client("udp://{$listener}");
        if (!$socket) return null;
        stream_set_read_buffer($socket, 0);
        foreach (array_chunk($questions, 32) as $round => $chunk) {
            $open = [];
            foreach ($chunk as $index => $question) $open[($round * 32 + $index) & 0xffff] = $question;
            for ($attempt = 0; $open; $attempt++) {
                if ($attempt === 3) return null;
                foreach ($open as $id => [$name, $type]) @fwrite($socket, self::query($id, $name, self::TYPES[$type]));
                while ($open && strlen($packet = self::receive($socket)) >= self::HEADER_BYTES) {
                    $head = unpack(self::HEADER, $packet);
                    if (!isset($open[$head['id']])) continue;
                    // An access list refuses without repeating the question.
                    if (!$head['questions']) return null;
                    [$name, $type] = $open[$head['id']];
                    unset($open[$head['id']]);
                    if ($head['flags'] & self::TRUNCATED) {
                        $packet = self::ask_over_tcp($listener, self::query($head['id'], $name, self::TYPES[$type]));
                        if (strlen($packet) < self::HEADER_BYTES) return null;
                        $head = unpack(self::HEADER, $packet);
                    }
                    $own = $head['flags'] & self::AUTHORITATIVE ? self::records($packet, $head['answers'], $type) : [];
                    $answers[$name] = ($answers[$name] ?? []) + $own;
                }
            }
        }
        return $answers;
    }

    // dnsmasq cuts a UDP answer off at 1232 bytes, which is about 40 IPv6 addresses.
    private static function ask_over_tcp($listener, $query) {
        $socket = @stream_socket_client("tcp://{$listener}", $code, $error, 3);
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
        $offset = self::HEADER_BYTES;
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
}

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Has HAProxy judge the config in memory, and traces what it rejects to the entries of this change.

require_once __DIR__ . '/../core/config.php';
require_once __DIR__ . '/../core/errors.php';
require_once __DIR__ . '/rendering.php';
require_once __DIR__ . '/saved.php';

class PfkubeHaproxyCheck {
    private $job, $state, $refusals = [];

    function __construct($job, $state) { [$this->job, $this->state] = [$job, $state]; }

    function refusals() {
        $frontends = PfkubeHaproxySaved::frontends();
        // pfSense renders a backend only if a frontend uses it. A check opens no port.
        foreach ($this->job['unused_backends'] as $number => $backend) {
            $frontends[] = [
                'name' => "pfkube-check-{$number}", 'status' => 'active', 'type' => 'http',
                'backend_serverpool' => $backend,
                'a_extaddr' => ['item' => [['extaddr' => 'localhost_ipv4', 'extaddr_port' => '1']]],
            ];
        }
        $messages = '';
        try {
            $valid = pfkube_pretending(PfkubeHaproxySaved::FRONTENDS, $frontends, function () use (&$messages) {
                return haproxy_check_and_run($messages, false);
            });
            $rendered = pfkube_read('/var/etc/haproxy_test/haproxy.cfg');
        } finally {
            pfkube_remove_folder('/var/etc/haproxy_test');
        }
        if (!$valid && !$this->refuse_certificates($messages) && !$this->refuse_lines($messages, $rendered)) {
            throw new PfkubeFailure("HAProxy rejects the new config:\n" . self::plain($messages));
        }
        $this->refuse_sockets($rendered);
        return $this->refusals;
    }

    // Refuses each certificate of this change whose file an alert names. Returns whether there is any.
    private function refuse_certificates($messages) {
        preg_match_all('/_([0-9a-f]+)\.pem\b/', implode("\n", self::message_lines($messages)), $found);
        $names = array_intersect_key($this->job['written_certificates'], array_flip($found[1]));
        $reason = "the firewall's HAProxy cannot load it; have it issued again, with a stronger key or chain";
        if ($names) $this->refusals[] = new PfkubeRefusal('certificates', 'invalid', array_fill_keys($names, $reason));
        return (bool) $names;
    }

    // Refuses each entry of this change that an alert points to. Returns whether there is any.
    private function refuse_lines($messages, $rendered) {
        $alerts = $reasons = [];
        foreach (self::message_lines($messages) as $message) {
            if (!preg_match('/^\[ALERT\].*?haproxy\.cfg:(\d+)\]? ?:? *(.*)/', $message, $found)) continue;
            $alerts[$found[1]] = $alerts[$found[1]] ?? rtrim($found[2], '. ');
        }
        $type = $section = null;
        foreach (explode("\n", $rendered) as $index => $line) {
            if (preg_match(PfkubeHaproxyRendering::SECTION, $line, $found)) [$type, $section] = explode(' ', $found[1]);
            $alert = $alerts[$index + 1] ?? null;
            if ($section === null || $alert === null) continue;
            $authors = self::authors($type, $section, trim($line));
            foreach (array_intersect($authors, $this->job["written_{$type}s"]) as $name) {
                $reasons["haproxy_{$type}s"][$name] = "HAProxy rejects it ({$alert}); correct that";
            }
        }
        foreach ($reasons as $kind => $by_name) $this->refusals[] = new PfkubeRefusal($kind, 'invalid', $by_name);
        return (bool) $reasons;
    }

    // The entries that a line of a section comes from. Shared frontends are in their parent's section.
    private static function authors($type, $section, $line) {
        if ($type === 'backend') return [$section];
        $members = array_filter(PfkubeHaproxySaved::frontends(), function ($frontend) use ($section) {
            return PfkubeHaproxySaved::parent_of($frontend) === $section;
        });
        if (count($members) < 2) return [$section];
        $authors = array_filter($members, function ($member) use ($line) { return self::has_line($member, $line); });
        return array_column($authors, 'name');
    }

    private static function has_line($frontend, $line) {
        $custom = array_column(pfkube_rows(pfkube_dig($frontend, 'a_actionitems/item')), 'customcustomaction');
        foreach (array_filter($custom) as $directive) {
            if ($line === $directive || strpos($line, "{$directive} ") === 0) return true;
        }
        $raw = PfkubeHaproxySaved::is_shared($frontend) ? '' : base64_decode($frontend['advanced'] ?? '');
        return in_array($line, array_map('trim', explode("\n", $raw)), true);
    }

    // A new process that cannot bind makes the old one pause its listeners while it retries.
    private function refuse_sockets($rendered) {
        if ($this->state === 'disabled' || $this->state === 'standby') return;
        $live = PfkubeHaproxyRendering::LIVE . '/haproxy.cfg';
        $held = $this->binds($this->state === 'running' ? pfkube_read($live) : '');
        $reasons = $ports = [];
        foreach ($this->binds($rendered) as [$frontend, $address, $port]) {
            $written = in_array($frontend, $this->job['written_frontends'], true);
            if ($written && $address === '') {
                $problem = 'its interface has no address, so it would listen on all';
            } else {
                $problem = $this->bind_problem($address ?: '0.0.0.0', $port, $held);
            }
            if (!$problem) continue;
            if (!$written) throw new PfkubeFailure("The frontend {$frontend} cannot start: {$problem}.");
            $reasons[$frontend] = $problem;
            $ports[$frontend] = $port;
        }
        if ($reasons) $this->refusals[] = new PfkubeRefusal('haproxy_frontends', 'invalid', $reasons, $ports);
    }

    // [frontend, address, port] for each socket, but those that may bind an address of another machine.
    private function binds($text) {
        $binds = [];
        $type = $section = '';
        foreach (explode("\n", $text) as $line) {
            if (preg_match(PfkubeHaproxyRendering::SECTION, $line, $found)) [$type, $section] = explode(' ', $found[1]);
            if (!preg_match('/^\s*bind\s+(\S*):(\d+)\s(?!.*\btransparent\b)/', "{$line} ", $found)) continue;
            if ($type === 'frontend') $binds[] = [$section, $found[1], $found[2]];
        }
        return $binds;
    }

    private function bind_problem($address, $port, $held) {
        foreach ($held as [, $other, $other_port]) {
            $overlaps = $other === $address || array_intersect([$other, $address], ['', '0.0.0.0', '::']);
            if ($other_port === $port && $overlaps) return '';
        }
        $socket = pfkube_host_and_port($address, $port);
        $message = '';
        if (@stream_socket_server("tcp://{$socket}", $code, $message, STREAM_SERVER_BIND)) return '';
        if (stripos($message, 'in use') !== false) {
            return "HAProxy cannot listen on {$socket}, as another program does; choose another port";
        }
        // A virtual IP may come up only with this change.
        $coming = in_array($address, array_column(pfkube_rows(pfkube_get('virtualip/vip')), 'subnet'), true);
        if ($coming || stripos($message, 'assign') === false) return '';
        return "HAProxy cannot listen on {$socket}, which is no address of the firewall; add it as a virtual IP";
    }

    private static function message_lines($html) {
        $lines = preg_split('/\s*(<br\s*\/?>|\n)\s*/', (string) $html, -1, PREG_SPLIT_NO_EMPTY);
        return array_map(function ($line) { return html_entity_decode(strip_tags($line), ENT_QUOTES); }, $lines);
    }

    static function plain($html) {
        $lines = preg_grep('/^\[NOTICE\]/', self::message_lines($html), PREG_GREP_INVERT);
        return implode("\n", array_slice($lines, -20));
    }
}

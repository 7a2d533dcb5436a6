<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The HAProxy package.

require_once __DIR__ . '/../network/filter.php';

class PfkubeHaproxy extends PfkubeService {
    const FRONTENDS = 'installedpackages/haproxy/ha_backends/item';
    const BACKENDS = 'installedpackages/haproxy/ha_pools/item';
    const LIVE = '/var/etc/haproxy';
    const SECTION = '/^((?:frontend|backend) \S+?)(?:-merged|_ipv(?:ANY|4|6))?\s*$/';

    function title() { return 'HAProxy'; }
    function load() { return pfkube_include('/usr/local/pkg/haproxy/haproxy.inc'); }
    function unapplied_edits() { return file_exists('/var/run/haproxy.conf.dirty'); }
    function unapplied_rules() { return (new PfkubeFilter())->unapplied_edits(); }

    function needs() {
        return array_merge(
            ['haproxy_check_and_run', 'haproxy_writeconf', 'get_carp_interface_status'], (new PfkubeFilter())->needs()
        );
    }

    function would_apply_edits() {
        $reloads_filter = $this->job['transparent'] && $this->state() !== 'standby';
        return $this->unapplied_edits() || ($reloads_filter && $this->unapplied_rules());
    }

    function state() {
        if (pfkube_get('installedpackages/haproxy/enable') === null) return 'disabled';
        $carp = pfkube_get('installedpackages/haproxy/carpdev');
        if ($carp !== null && !$this->is_master($carp)) return 'standby';
        return $this->serving_pid() ? 'running' : 'stopped';
    }

    private function is_master($address) {
        foreach (pfkube_rows(pfkube_get('virtualip/vip')) as $vip) {
            if (($vip['mode'] ?? '') === 'carp' && ($vip['subnet'] ?? '') === $address) {
                return get_carp_interface_status("_vip{$vip['uniqid']}") === 'MASTER';
            }
        }
        return false;
    }

    // Asked of the daemon: an old process that only drains its connections does not count.
    private function serving_pid() {
        foreach (self::ask('show info') as $line) {
            if (preg_match('/^Pid: (\d+)/', $line, $found)) return (int) $found[1];
        }
        return 0;
    }

    private static function ask($command) {
        $socket = @stream_socket_client('unix:///tmp/haproxy.socket', $code, $message, 5);
        if (!$socket) return;
        stream_set_timeout($socket, 5);
        fwrite($socket, "{$command}\n");
        while (($line = fgets($socket)) !== false) yield $line;
    }

    // For each backend of ours that has moved, the addresses that fail their health checks.
    function details() {
        $moved = $down = [];
        foreach (pfkube_rows(pfkube_get(self::BACKENDS)) as $backend) {
            $lines = base64_decode($backend['advanced_backend'] ?? '');
            if ($this->is_ours($lines) && strpos($lines, ' moved=') !== false) $moved[$backend['name']] = true;
        }
        foreach ($moved ? self::ask('show servers state') : [] as $line) {
            // The backend's id and name, the server's id, name and address, and its state, where 0 is down.
            if (!preg_match('/^\d+ (\S+)_ipv(?:ANY|4|6) \d+ \S+ (\S+) 0 /', $line, $found)) continue;
            if (isset($moved[$found[1]])) $down[$found[1]][] = $found[2];
        }
        return $down ? ['down' => (object) $down] : [];
    }

    function drift() {
        $ours = $this->our_sections();
        if (!$ours) return [];
        $scratch = '/var/etc/haproxy_pfkube';
        try {
            haproxy_writeconf($scratch);
            $saved = $this->rendered($scratch);
        } finally {
            pfkube_remove_folder($scratch);
        }
        $running = $this->rendered(self::LIVE);
        $drift = [];
        foreach ($ours as $section => $ignored) {
            $lines = function ($sections) use ($section, $ignored) {
                return array_values(preg_grep($ignored, $sections[$section] ?? [], PREG_GREP_INVERT));
            };
            if ($lines($saved) !== $lines($running)) $drift[] = $section;
        }
        return $drift;
    }

    // The sections in a folder. One more line stands for the certificates of each, which haproxy.cfg only names.
    private function rendered($folder) {
        $sections = $this->sections(str_replace($folder, self::LIVE, pfkube_read("{$folder}/haproxy.cfg")));
        foreach ($sections as $name => $lines) {
            if (!preg_match('~ crt-list ' . self::LIVE . '(/\S+)~', implode(' ', $lines), $found)) continue;
            $list = pfkube_read($folder . $found[1]);
            preg_match_all('~^' . preg_quote($folder, '~') . '/\S+~m', $list, $files);
            $digests = array_map(function ($file) { return sha1(pfkube_read($file)); }, $files[0]);
            $sections[$name][] = 'certificates ' . sha1(str_replace($folder, '', $list) . implode($digests));
        }
        return $sections;
    }

    // For each section that holds an entry of ours, the lines that can differ with no change to the config.
    private function our_sections() {
        $ours = [];
        foreach (pfkube_rows(pfkube_get(self::FRONTENDS)) as $frontend) {
            if (!$this->is_ours($frontend['desc'] ?? '')) continue;
            $ours['frontend ' . self::section_of($frontend)] = self::is_shared($frontend) ? '/^(#|bind )/' : '/^#/';
        }
        foreach (pfkube_rows(pfkube_get(self::BACKENDS)) as $backend) {
            if (!$this->is_ours(base64_decode($backend['advanced_backend'] ?? ''))) continue;
            $names = array_filter(pfkube_rows(pfkube_dig($backend, 'ha_servers/item')), function ($server) {
                return !@inet_pton($server['address'] ?? '');
            });
            $ours["backend {$backend['name']}"] = $names ? '/^(#|server )/' : '/^#/';
        }
        return $ours;
    }

    private static function is_shared($frontend) { return ($frontend['secondary'] ?? '') === 'yes'; }

    private static function section_of($frontend) {
        return self::is_shared($frontend) ? $frontend['primary_frontend'] : $frontend['name'];
    }

    private function sections($text) {
        $sections = [];
        $name = '';
        foreach (explode("\n", $text) as $line) {
            if (preg_match(self::SECTION, $line, $found)) {
                $name = $found[1];
            } elseif (trim($line) !== '') {
                $sections[$name][] = trim(preg_replace('/\s+/', ' ', $line));
            }
        }
        return $sections;
    }

    function check() {
        $frontends = pfkube_rows(pfkube_get(self::FRONTENDS));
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
            $valid = pfkube_pretending(self::FRONTENDS, $frontends, function () use (&$messages) {
                return haproxy_check_and_run($messages, false);
            });
            $rendered = pfkube_read('/var/etc/haproxy_test/haproxy.cfg');
        } finally {
            pfkube_remove_folder('/var/etc/haproxy_test');
        }
        if (!$valid && !$this->refuse_certificates($messages) && !$this->refuse_lines($messages, $rendered)) {
            throw new PfkubeFailure("HAProxy rejects the new config:\n" . $this->plain($messages));
        }
        $this->refuse_sockets($rendered);
    }

    // Refuses each certificate of this change whose file an alert names. Returns whether there is any.
    private function refuse_certificates($messages) {
        preg_match_all('/_([0-9a-f]+)\.pem\b/', implode("\n", $this->message_lines($messages)), $found);
        $names = array_intersect_key($this->job['written_certificates'], array_flip($found[1]));
        $reason = "the firewall's HAProxy cannot load it; have it issued again, with a stronger key or chain";
        if ($names) $this->refusals[] = new PfkubeRefusal('certificates', 'invalid', array_fill_keys($names, $reason));
        return (bool) $names;
    }

    // Refuses each entry of this change that an alert points to. Returns whether there is any.
    private function refuse_lines($messages, $rendered) {
        $alerts = $reasons = [];
        foreach ($this->message_lines($messages) as $message) {
            if (!preg_match('/^\[ALERT\].*?haproxy\.cfg:(\d+)\]? ?:? *(.*)/', $message, $found)) continue;
            $alerts[$found[1]] = $alerts[$found[1]] ?? rtrim($found[2], '. ');
        }
        $type = $section = null;
        foreach (explode("\n", $rendered) as $index => $line) {
            if (preg_match(self::SECTION, $line, $found)) [$type, $section] = explode(' ', $found[1]);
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
        $members = array_filter(pfkube_rows(pfkube_get(self::FRONTENDS)), function ($frontend) use ($section) {
            return self::section_of($frontend) === $section;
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
        $raw = self::is_shared($frontend) ? '' : base64_decode($frontend['advanced'] ?? '');
        return in_array($line, array_map('trim', explode("\n", $raw)), true);
    }

    // A new process that cannot bind makes the old one pause its listeners while it retries.
    private function refuse_sockets($rendered) {
        $state = $this->state();
        if ($state === 'disabled' || $state === 'standby') return;
        $held = $this->binds($state === 'running' ? pfkube_read(self::LIVE . '/haproxy.cfg') : '');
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
        foreach ($this->sections($text) as $section => $lines) {
            if (strpos($section, 'frontend ') !== 0) continue;
            foreach ($lines as $line) {
                if (!preg_match('/^bind (\S*):(\d+) (?!.*\btransparent\b)/', "{$line} ", $found)) continue;
                $binds[] = [substr($section, strlen('frontend ')), $found[1], $found[2]];
            }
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

    function apply() {
        $state = $this->state();
        if ($state === 'disabled') {
            // Only when undoing the change that enabled it is there a process to stop.
            if ($this->serving_pid()) haproxy_check_and_run($messages, true);
            return;
        }
        $before = $this->serving_pid();
        // The package adds the output of each start to that global.
        $messages = $GLOBALS['haproxy_run_message'] = '';
        if (!haproxy_check_and_run($messages, true)) {
            throw new PfkubeFailure("HAProxy did not start with the new config:\n" . $this->plain($messages));
        }
        $replaced = function () use ($before) { return !in_array($this->serving_pid(), [0, $before], true); };
        if ($state !== 'standby' && !$this->wait_for($replaced)) {
            throw new PfkubeFailure('No new HAProxy process answers after the reload. See the system log.');
        }
    }

    private function message_lines($html) {
        $lines = preg_split('/\s*(<br\s*\/?>|\n)\s*/', (string) $html, -1, PREG_SPLIT_NO_EMPTY);
        return array_map(function ($line) { return html_entity_decode(strip_tags($line), ENT_QUOTES); }, $lines);
    }

    private function plain($html) {
        $lines = preg_grep('/^\[NOTICE\]/', $this->message_lines($html), PREG_GREP_INVERT);
        return implode("\n", array_slice($lines, -20));
    }
}
PfkubeAgent::$services['haproxy'] = new PfkubeHaproxy();

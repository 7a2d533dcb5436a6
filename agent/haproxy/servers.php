<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The servers of a running HAProxy. One that changes is replaced, as pooled connections would keep its old address.

require_once __DIR__ . '/process.php';

class PfkubeHaproxyServers {
    const OPTIONS = '/^( (backup|check|check-send-proxy|check-ssl|disabled|send-proxy|send-proxy-v2|ssl)'
        . '| (alpn|ca-file|check-alpn|check-sni|downinter|fall|fastinter|inter|maxconn|maxqueue|on-marked-down|port'
        . '|proto|rise|slowstart|sni|verify|verifyhost|weight) [\w.,:()\/-]+)*$/';
    // HAProxy before 3.0 can crash when it deletes a server that a request still means to retry.
    const SECONDS_BEFORE_DELETION = 10;

    private $process, $saved, $running;
    // By backend: for each saved server the running one that fits it, or null. And the running ones that fit none.
    private $chosen = [], $surplus = [];

    function __construct($process, $saved, $sections) {
        [$this->process, $this->saved, $this->running] = [$process, $saved, $process->servers()];
        foreach ($sections as $section) {
            foreach ($saved->proxies($section) as $proxy) $this->match($proxy);
        }
    }

    private function match($proxy) {
        $fitting = [];
        foreach (array_keys($this->running[$proxy] ?? []) as $name) {
            $key = $this->origin($proxy, $name) . ' ' . $this->line($proxy, $name);
            if (!isset($fitting[$key]) || !$this->process->is_leaving($proxy, $name)) $fitting[$key] = $name;
        }
        $this->chosen[$proxy] = [];
        foreach ($this->saved->servers[$proxy] as $name => $line) {
            $this->chosen[$proxy][$name] = $fitting["{$name} {$line}"] ?? null;
        }
        $this->surplus[$proxy] = array_diff(array_keys($this->running[$proxy] ?? []), $this->chosen[$proxy]);
    }

    private function origin($proxy, $name) { return (string) ($this->process->origins[$proxy][$name] ?? $name); }

    private function line($proxy, $name) { return $this->process->loaded()->servers[$proxy][$name] ?? ''; }

    // Whether it is there, and neither joins nor leaves.
    private function is_settled($proxy, $name) {
        return $name !== null && !isset($this->process->phases[$proxy][$name]);
    }

    // The address, the port and the options. Resolvers do nothing for an address.
    private static function parts($line) {
        preg_match('/^(\S*?)(?::(\d+))?( .*|)$/', str_replace(' resolvers globalresolvers', '', $line), $found);
        return [$found[1], $found[2], $found[3]];
    }

    private function is_astray($proxy, $name) {
        [$address, $port] = self::parts($this->line($proxy, $name));
        if (!$port || !@inet_pton($address)) return false;
        $found = $this->running[$proxy][$name];
        return @inet_pton($found['address']) !== inet_pton($address) || $found['port'] !== $port;
    }

    private function is_drained($proxy, $name) {
        return $this->process->is_leaving($proxy, $name) && $this->running[$proxy][$name]['is_held'];
    }

    // A server that the operator holds in maintenance is in step.
    private function is_stale($proxy) {
        foreach ($this->chosen[$proxy] as $name) {
            if (!$this->is_settled($proxy, $name) || $this->is_astray($proxy, $name)) return true;
        }
        foreach ($this->surplus[$proxy] as $name) {
            if (!$this->is_drained($proxy, $name)) return true;
        }
        return false;
    }

    private function stale_proxies() { return array_filter(array_keys($this->chosen), [$this, 'is_stale']); }

    function stale() { return array_map('PfkubeHaproxyRendering::section_of', $this->stale_proxies()); }

    function obstacle() {
        foreach ($this->stale_proxies() as $proxy) {
            $section = PfkubeHaproxyRendering::section_of($proxy);
            $lines = $this->saved->lines[$section];
            // The firewall's rules name its servers.
            if (preg_grep('/ usesrc clientip/', $lines)) return "the {$section} is transparent";
            // A server that is added later gets no defaults and no cookie, and no rule can name it.
            $with_global = array_merge($lines, $this->saved->lines['']);
            $special = preg_grep('/^(default-server|use-server|cookie) /', $with_global);
            if ($special) return "the {$section} uses " . strtok(reset($special), ' ');
            foreach (array_keys($this->chosen[$proxy], null, true) as $name) {
                if ($reason = $this->obstacle_to_adding($proxy, $name, $lines)) return "the {$section} {$reason}";
            }
        }
        return '';
    }

    private function obstacle_to_adding($proxy, $name, $lines) {
        $hashes = preg_grep('/^balance (?!(roundrobin|leastconn|first|random)\b)/', $lines);
        if (in_array('balance static-rr', $lines, true) || ($hashes && !preg_grep('/^hash-type consistent/', $lines))) {
            return 'balances in a way that fixes its servers';
        }
        [$address, $port, $options] = self::parts($this->saved->servers[$proxy][$name]);
        if (!$port || !@inet_pton($address) || !preg_match(self::OPTIONS, $options)) {
            return "has a server, {$name}, with an address or option that only a start can take";
        }
        $earlier = $this->line($proxy, $this->predecessor($proxy, $name));
        $settings = preg_replace('/ (backup|disabled|weight \d+)/', '', [$options, self::parts($earlier)[2]]);
        return $earlier && $settings[0] !== $settings[1] ? 'has other settings' : '';
    }

    // The running server that a saved one replaces, or "".
    private function predecessor($proxy, $name) {
        foreach ($this->surplus[$proxy] as $old) {
            if ($this->origin($proxy, $old) === (string) $name && $this->is_settled($proxy, $old)) return $old;
        }
        return '';
    }

    // New servers serve before any is drained.
    function bring_in() {
        $this->delete_idle();
        $joining = [];
        foreach ($this->stale_proxies() as $proxy) {
            foreach ($this->chosen[$proxy] as $origin => $name) {
                if ($name !== null && $this->is_astray($proxy, $name)) {
                    [$address, $port] = self::parts($this->saved->servers[$proxy][$origin]);
                    PfkubeHaproxySocket::tell("set server {$proxy}/{$name} addr {$address} port {$port}", '//');
                }
                if ($this->is_settled($proxy, $name)) continue;
                $joining[] = [$proxy, $name ?? $this->enrol($proxy, $origin), $this->stays_disabled($proxy, $origin)];
            }
        }
        if (!$joining) return;
        foreach ($joining as [$proxy, $name]) $this->process->phases[$proxy][$name] = 'joining';
        $this->process->record();
        foreach ($joining as [$proxy, $name, $stays_disabled]) {
            [$address, $port, $options] = self::parts($this->line($proxy, $name));
            if (!isset($this->running[$proxy][$name])) {
                $line = "{$address}:{$port}" . str_replace(' disabled', '', $options);
                PfkubeHaproxySocket::tell("add server {$proxy}/{$name} {$line}", '/New server registered/');
            }
            if (preg_match('/ check( |$)/', $options)) PfkubeHaproxySocket::tell("enable health {$proxy}/{$name}");
            if (!$stays_disabled) PfkubeHaproxySocket::tell("set server {$proxy}/{$name} state ready");
            unset($this->process->phases[$proxy][$name]);
        }
    }

    // Gives a saved server a name in the process. Its own may belong to one that still drains.
    private function enrol($proxy, $origin) {
        $name = $origin;
        for ($number = 2; isset($this->running[$proxy][$name]); $number++) $name = "{$origin}:{$number}";
        $this->process->origins[$proxy][$name] = $origin;
        $this->process->loaded()->servers[$proxy][$name] = $this->saved->servers[$proxy][$origin];
        return $name;
    }

    // In the config, or on the package's page of statistics.
    private function stays_disabled($proxy, $origin) {
        $says_so = function ($line) { return strpos("{$line} ", ' disabled ') !== false; };
        $old = $this->predecessor($proxy, $origin);
        $by_hand = $old !== '' && $this->running[$proxy][$old]['is_held'] && !$says_so($this->line($proxy, $old));
        return $by_hand || $says_so($this->saved->servers[$proxy][$origin]);
    }

    function drain() {
        $leaving = [];
        foreach ($this->surplus as $proxy => $names) {
            foreach ($names as $name) {
                if (!$this->is_drained($proxy, $name)) $leaving[] = [$proxy, $name];
            }
        }
        if (!$leaving) return;
        foreach ($leaving as [$proxy, $name]) $this->process->phases[$proxy][$name] = time();
        $this->process->record();
        foreach ($leaving as [$proxy, $name]) {
            // With this option, maintenance would cut its connections.
            $cuts = strpos($this->line($proxy, $name), ' on-marked-down ') !== false;
            PfkubeHaproxySocket::tell("set server {$proxy}/{$name} state " . ($cuts ? 'drain' : 'maint'));
        }
    }

    private function delete_idle() {
        foreach ($this->surplus as $proxy => $names) {
            $due = array_filter($names, function ($name) use ($proxy) {
                return $this->is_drained($proxy, $name)
                    && time() - $this->process->phases[$proxy][$name] > self::SECONDS_BEFORE_DELETION;
            });
            foreach ($due ? array_intersect($due, self::idle($proxy)) : [] as $name) {
                PfkubeHaproxySocket::tell("set server {$proxy}/{$name} state maint");
                // One that HAProxy will not part with yet is tried again with the next change.
                if (PfkubeHaproxySocket::tell("del server {$proxy}/{$name}", '//') !== 'Server deleted.') continue;
                unset($this->running[$proxy][$name], $this->process->loaded()->servers[$proxy][$name]);
                unset($this->process->origins[$proxy][$name], $this->process->phases[$proxy][$name]);
                $this->surplus[$proxy] = array_diff($this->surplus[$proxy], [$name]);
            }
        }
    }

    private static function idle($proxy) {
        $column = null;
        $idle = [];
        foreach (PfkubeHaproxySocket::ask("show servers conn {$proxy}") as $line) {
            $fields = explode(' ', ltrim($line, '# '));
            if ($line[0] === '#') $column = array_search('used_cur', $fields, true);
            if ($column && ($fields[$column] ?? '') === '0') $idle[] = explode('/', $fields[0])[1];
        }
        return $idle;
    }
}

<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// A folder that the package has rendered, split into what a running process can change and what it cannot.

require_once __DIR__ . '/../core/system.php';

class PfkubeHaproxyRendering {
    const LIVE = '/var/etc/haproxy';
    const SECTION = '/^((?:frontend|backend) \S+?)(?:-merged|_ipv(?:ANY|4|6))?\s*$/';
    // The lines of rules.py, which a table replaces, and those of route_table.py, which look requests up in it.
    const ROUTE = '/^(acl pfkube_([a-z2-7]{8}_\d+|replaced) |use_backend .* !pfkube_replaced\b'
        . '|http-request set-var\(txn\.pfkube_(host|zone|path|asked|[a-z2-7]{8}_climbs))/';
    const LOOKUP = '/^(acl pfkube_table_|use_backend %\[var\(txn\.pfkube_to\)\])/';
    const ACCEPT_HELLO = 'tcp-request content accept if { req.ssl_hello_type 1 }';
    // It matters only to a process that starts.
    const FRESH_STATE = 'load-server-state-from-file none # pfkube';

    // All by section, such as "frontend lan". What comes before the first is the section "".
    public $lines = [], $routes = [], $lists = [], $files = [];
    // By section and line number, a digest of the patterns of each ACL line of the routes.
    public $patterns = [];
    // By the backend's name in HAProxy and the server's, the rest of its line.
    public $servers = [];
    // By path, each certificate's fingerprint and a digest of its file. And by path, the lines of each crt-list.
    public $certificates = [], $entries = [];
    private $folder;

    // Returns what $action makes of the rendering of the config in memory.
    static function with_config($action) {
        $scratch = '/var/etc/haproxy_pfkube';
        try {
            haproxy_writeconf($scratch);
            return $action(self::in($scratch));
        } finally {
            pfkube_remove_folder($scratch);
        }
    }

    static function in($folder) {
        $rendering = new self();
        $rendering->folder = $folder;
        $section = $proxy = '';
        foreach (pfkube_lines("{$folder}/haproxy.cfg") as $index => $line) {
            $line = str_replace($folder, self::LIVE, $line);
            if (preg_match(self::SECTION, $line, $found)) {
                [$section, $proxy] = [$found[1], preg_split('/\s+/', $line)[1]];
                $rendering->lines[$section] = $rendering->lines[$section] ?? [];
                if (self::is_backend($section)) $rendering->servers[$proxy] = [];
            } elseif (($line = self::squeezed($line)) !== '' && $line[0] !== '#' && $line !== self::FRESH_STATE) {
                $rendering->take($line, $index + 1, $section, $proxy);
                $rendering->take_files($line, $section);
            }
        }
        return $rendering;
    }

    static function is_backend($section) { return strpos($section, 'backend ') === 0; }
    static function name_of($section) { return explode(' ', $section, 2)[1] ?? ''; }
    static function section_of($proxy) { return 'backend ' . preg_replace('/_ipv(ANY|4|6)$/', '', $proxy); }
    private static function squeezed($line) { return trim(preg_replace('/\s+/', ' ', $line)); }

    static function digest_of($patterns) {
        sort($patterns, SORT_STRING);
        return sha1(implode(' ', $patterns));
    }

    // The file and the SNI filter, which tell one line of a crt-list from another. And its options.
    static function list_entry($line) {
        preg_match('/^(\S+) ?(?:\[([^\]]*)\])? ?(.*)/', self::squeezed($line), $found);
        return [trim("{$found[1]} {$found[3]}"), trim($found[2])];
    }

    private function take($line, $number, $section, $proxy) {
        if (self::is_backend($section) && preg_match('/^server (\S+) (.*)/', $line, $found)) {
            // A save in the GUI numbers the servers.
            $this->servers[$proxy][$found[1]] = preg_replace('/ id \d+/', '', $found[2], 1);
        } elseif (preg_match(self::ROUTE, $line)) {
            $this->routes[$section] = sha1(($this->routes[$section] ?? '') . $line);
            // HAProxy would not list flags, quotes and the like, which only a hand can have put there.
            if (preg_match('/^acl \S+ \S+ -m (?:str|beg|end) (?!-)([^"\'#\\\\]+)$/', $line, $found)) {
                $this->patterns[$section][$number] = self::digest_of(explode(' ', $found[1]));
            }
        } elseif (strpos($line, self::ACCEPT_HELLO) !== 0 || !in_array($line, $this->lines[$section] ?? [], true)) {
            $this->lines[$section][] = $line;
        }
    }

    // A CRL is left out, as pfSense signs it anew each time.
    private function take_files($line, $section) {
        preg_match_all('~(\S+) (' . self::LIVE . '/\S+)~', $line, $mentions, PREG_SET_ORDER);
        foreach ($mentions as [, $keyword, $path]) {
            if ($keyword === 'crt-list') {
                $this->lists[$section] = $path;
                if (!isset($this->entries[$path])) $this->take_list($path);
            } elseif ($keyword !== 'crl-file') {
                $this->files[$section][$path] = sha1($this->read($path));
            }
        }
    }

    private function take_list($path) {
        $this->entries[$path] = [];
        $text = str_replace($this->folder, self::LIVE, $this->read($path));
        foreach (preg_split('/\s*\n/', $text, -1, PREG_SPLIT_NO_EMPTY) as $line) {
            [$entry, $options] = self::list_entry($line);
            $this->entries[$path][$entry] = $options;
            $file = strtok($entry, ' ');
            $pem = $this->read($file);
            preg_match('/-----BEGIN CERTIFICATE-----([^-]*)/', $pem, $leaf);
            $this->certificates[$file] = ['leaf' => sha1(base64_decode($leaf[1] ?? '')), 'file' => sha1($pem)];
        }
    }

    // By the path that haproxy.cfg gives it.
    function read($path) { return pfkube_read(str_replace(self::LIVE, $this->folder, $path)); }
    function has($path) { return is_file(str_replace(self::LIVE, $this->folder, $path)); }

    function has_lookups($section) { return (bool) preg_grep(self::LOOKUP, $this->lines[$section] ?? []); }

    // The lookups of the other do no harm where no routes are left to use them.
    function has_settings_of($other, $section, $ignores_binds = false) {
        $settings = function ($rendering) use ($section, $ignores_binds) {
            $lines = $rendering->lines[$section] ?? ['missing'];
            if (!$this->has_lookups($section)) $lines = preg_grep(self::LOOKUP, $lines, PREG_GREP_INVERT);
            if ($ignores_binds) $lines = preg_grep('/^bind /', $lines, PREG_GREP_INVERT);
            return [array_values($lines), $rendering->proxies($section)];
        };
        return $settings($this) === $settings($other);
    }

    // Equal for two renderings of a section that have the same routes and certificates.
    function contents($section) {
        $entries = $this->entries[$this->lists[$section] ?? ''] ?? [];
        $files = [];
        foreach (array_keys($entries) as $entry) $files[] = $this->certificates[strtok($entry, ' ')];
        return [$this->routes[$section] ?? '', $entries, $files];
    }

    // Sorted and without names, since pfSense numbers the addresses of a host name in the order of the answer.
    function server_lines($section) {
        $lines = [];
        foreach ($this->proxies($section) as $proxy) $lines = array_merge($lines, array_values($this->servers[$proxy]));
        sort($lines, SORT_STRING);
        return $lines;
    }

    // A transparent backend is rendered once for each address family.
    function proxies($section) {
        if (!self::is_backend($section)) return [];
        $name = self::name_of($section);
        $names = ["{$name}_ipvANY", "{$name}_ipv4", "{$name}_ipv6"];
        return array_filter($names, function ($proxy) { return isset($this->servers[$proxy]); });
    }
}

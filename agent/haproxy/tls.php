<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The certificates of a running HAProxy, and the entries of its crt-lists. An entry is a file and an SNI filter.

require_once __DIR__ . '/process.php';

class PfkubeHaproxyTls {
    private $process, $saved, $stale = [];
    // By list and running entry, its place, such as "file:3".
    private $running = [];
    // The files that the process lacks or has otherwise.
    private $outdated = [];

    function __construct($process, $saved, $sections) {
        [$this->process, $this->saved] = [$process, $saved];
        foreach (array_intersect_key($saved->lists, array_flip($sections)) as $section => $list) {
            $this->running[$list] = [];
            foreach (PfkubeHaproxySocket::ask("show ssl crt-list -n {$list}") as $line) {
                if (!preg_match('~^(/\S+):(\d+)(.*)~', $line, $found)) continue;
                [$entry] = PfkubeHaproxyRendering::list_entry($found[1] . $found[3]);
                $this->running[$list][$entry] = "{$found[1]}:{$found[2]}";
            }
            $outdated = array_filter(self::files(array_keys($saved->entries[$list])), [$this, 'is_outdated']);
            $this->outdated += array_fill_keys($outdated, true);
            if ($outdated || $this->coming($list) || $this->going($list)) $this->stale[$section] = $list;
        }
    }

    private static function file($entry) { return strtok($entry, ' '); }
    private static function files($entries) { return array_unique(array_map([self::class, 'file'], $entries)); }

    private function coming($list) {
        return array_keys(array_diff_key($this->saved->entries[$list], $this->running[$list]));
    }

    private function going($list) {
        return array_keys(array_diff_key($this->running[$list], $this->saved->entries[$list]));
    }

    // The process tells only of the first certificate, so the record stands for the chain.
    private function is_outdated($file) {
        $wanted = $this->saved->certificates[$file];
        if ($wanted !== ($this->process->loaded()->certificates[$file] ?? null)) return true;
        $facts = iterator_to_array(PfkubeHaproxySocket::ask("show ssl cert {$file}"));
        return !preg_grep("/^SHA1 FingerPrint: {$wanted['leaf']}$/i", $facts);
    }

    function stale() { return array_keys($this->stale); }

    function obstacle() {
        foreach ($this->stale as $section => $list) {
            if ($reason = $this->obstacle_in($list)) return "the {$section} {$reason}";
        }
        return '';
    }

    private function obstacle_in($list) {
        [$entries, $loaded] = [$this->saved->entries[$list], $this->process->loaded()->entries[$list]];
        if (key($entries) !== key($this->running[$list])) return 'has another default certificate';
        if (array_diff_assoc(array_intersect_key($entries, $loaded), $loaded)) return 'has other TLS options';
        foreach (array_intersect(self::files(array_keys($entries)), array_keys($this->outdated)) as $file) {
            $is_large = strlen($this->payload($file)) > PfkubeHaproxySocket::MAX_PAYLOAD;
            if ($is_large || $this->saved->has("{$file}.ocsp")) return 'has a certificate with OCSP or a long chain';
        }
        foreach ($this->coming($list) as $entry) {
            if (strlen($entry) > PfkubeHaproxySocket::MAX_PAYLOAD) return 'has a certificate for very many hosts';
        }
        if ($name = $this->contested_name($list)) return "has two certificates for {$name}";
        if ($name = $this->moving_name($list)) return "serves {$name} with another certificate, and renews the old one";
        return '';
    }

    // Among entries for one name the first wins, and a changed one would become the last.
    private function contested_name($list) {
        $changed = [];
        foreach (array_keys($this->saved->entries[$list]) as $entry) {
            $leaf = $this->saved->certificates[self::file($entry)]['leaf'];
            $is_changed = isset($this->outdated[self::file($entry)]) || !isset($this->running[$list][$entry]);
            foreach ($this->names($entry) as $name) {
                if (($changed[$name] ?? $leaf) !== $leaf) return $name;
                if ($is_changed) $changed[$name] = $leaf;
            }
        }
        return '';
    }

    // A renewed certificate may not cover a name that leaves it, and would be served for that name for a moment.
    private function moving_name($list) {
        $staying = [];
        foreach (array_keys($this->saved->entries[$list]) as $entry) {
            foreach ($this->names($entry) as $name) $staying[$name][self::file($entry)] = true;
        }
        foreach ($this->going($list) as $entry) {
            $file = self::file($entry);
            foreach (isset($this->outdated[$file]) ? $this->names($entry) : [] as $name) {
                $files = $staying[$name] ?? $staying['*' . strstr($name, '.')] ?? [];
                if ($files && !isset($files[$file])) return $name;
            }
        }
        return '';
    }

    private function names($entry) {
        $filter = array_slice(explode(' ', strtolower($entry)), 1);
        if ($filter) return preg_grep('/^!/', $filter, PREG_GREP_INVERT);
        $certificate = @openssl_x509_parse($this->saved->read(self::file($entry)));
        preg_match_all('/DNS:([^,\s]+)/', $certificate['extensions']['subjectAltName'] ?? '', $found);
        return array_map('strtolower', array_merge($found[1], (array) ($certificate['subject']['CN'] ?? [])));
    }

    // An empty line would end it.
    private function payload($file) { return preg_replace('/\s*\n/', "\n", trim($this->saved->read($file)) . "\n"); }

    // A name always has an entry whose certificate covers it: new ones come before old ones go.
    function change() {
        if (!$this->stale) return;
        $known = $this->files_in_process();
        foreach ($this->stale as $list) {
            $coming = [];
            foreach ($this->coming($list) as $entry) $coming[self::file($entry)][] = $entry;
            $files = self::files(array_keys($this->saved->entries[$list]));
            $renewed = array_intersect($files, array_keys($this->outdated), $known);
            foreach (array_merge(array_diff($files, $renewed), $renewed) as $file) {
                if (isset($this->outdated[$file])) $this->send($file, in_array($file, $known, true));
                foreach ($coming[$file] ?? [] as $entry) $this->add($list, $entry);
            }
            foreach ($this->going($list) as $entry) {
                PfkubeHaproxySocket::tell("del ssl crt-list {$list} {$this->running[$list][$entry]}", '/deleted/');
            }
            $this->process->loaded()->entries[$list] = $this->saved->entries[$list];
            foreach (array_diff(self::files($this->going($list)), array_keys($this->saved->certificates)) as $file) {
                PfkubeHaproxySocket::tell("del ssl cert {$file}", '/deleted/');
                unset($this->process->loaded()->certificates[$file]);
            }
        }
    }

    // Also ends an upload that an earlier run left open, which would block all others.
    private function files_in_process() {
        $lines = iterator_to_array(PfkubeHaproxySocket::ask('show ssl cert'));
        foreach (preg_grep('~^\*/~', $lines) as $open) {
            PfkubeHaproxySocket::tell('abort ssl cert ' . substr($open, 1), '/aborted/');
        }
        return preg_grep('~^/~', $lines);
    }

    private function send($file, $is_known) {
        if (!$is_known) PfkubeHaproxySocket::tell("new ssl cert {$file}", '/New empty certificate store/');
        PfkubeHaproxySocket::tell("set ssl cert {$file}", '/Transaction (created|updated)/', $this->payload($file));
        PfkubeHaproxySocket::tell("commit ssl cert {$file}", '/Success!/');
        $this->process->loaded()->certificates[$file] = $this->saved->certificates[$file];
    }

    private function add($list, $entry) {
        $options = $this->saved->entries[$list][$entry];
        [$file, $filter] = explode(' ', $entry, 2) + ['', ''];
        $line = trim(implode(' ', array_filter([$file, $options ? "[{$options}]" : '', $filter])));
        PfkubeHaproxySocket::tell("add ssl crt-list {$list}", '/Success!/', "{$line}\n");
    }
}

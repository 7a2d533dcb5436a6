<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The routes of a running HAProxy. route_table.py makes the tables, and describes them.

require_once __DIR__ . '/process.php';

class PfkubeHaproxyRoutes {
    // The second has each frontend's tag, so it goes last.
    const MAPS = ['/dev/././null', '/dev/./null'];

    // By frontend, the table in use: its tag, the lines of each map, and the saved rules that it stands for.
    private $running = [];
    private $process, $saved, $stale = [], $acls;

    function __construct($process, $saved, $sections) {
        [$this->process, $this->saved] = [$process, $saved];
        $intact = $this->read_tables();
        foreach (preg_grep('/^frontend /', $sections) as $section) {
            $name = PfkubeHaproxyRendering::name_of($section);
            $table = $this->running[$name] ?? null;
            $serving = $table ? $table['rules'] : $process->loaded()->routes[$section] ?? '';
            $is_intact = $table ? $intact[$name] : $this->has_its_patterns($section);
            if (!$is_intact || $serving !== ($saved->routes[$section] ?? '')) $this->stale[] = $section;
        }
    }

    // By frontend, whether its table is as it was sent.
    private function read_tables() {
        $lines = $notes = $intact = [];
        foreach (self::MAPS as $map) {
            foreach (PfkubeHaproxySocket::ask("show map {$map}") as $line) {
                if (preg_match('/^\S+ (tag|for):([^\s\/]+) (\S+)$/', $line, $found)) {
                    $notes[$found[1]][$found[2]] = $found[3];
                } elseif (preg_match('/^\S+ ((?|=(\w{12}):\S+|\S*\/(?:other|\*?\.?)(\w{12})) \S+)$/', $line, $found)) {
                    $lines[$found[2]][$map] = $lines[$found[2]][$map] ?? '';
                    $lines[$found[2]][$map] .= "{$found[1]}\n";
                }
            }
        }
        foreach ($notes['tag'] ?? [] as $name => $tag) {
            [$rules, $digest] = explode(':', ($notes['for'][$name] ?? 'unknown') . ':');
            $this->running[$name] = ['tag' => $tag, 'maps' => $lines[$tag] ?? [], 'rules' => $rules];
            $intact[$name] = $digest === self::digest($this->running[$name]);
        }
        return $intact;
    }

    private static function digest($table) {
        return sha1(sha1($table['maps'][self::MAPS[0]] ?? '') . sha1($table['maps'][self::MAPS[1]] ?? ''));
    }

    private function has_its_patterns($section) {
        foreach ($this->process->loaded()->patterns[$section] ?? [] as $number => $digest) {
            $this->acls = $this->acls ?? self::acls_by_line();
            $patterns = [];
            foreach (PfkubeHaproxySocket::ask('show acl #' . ($this->acls[$number] ?? '')) as $line) {
                $patterns[] = explode(' ', $line, 2)[1] ?? '';
            }
            if (PfkubeHaproxyRendering::digest_of($patterns) !== $digest) return false;
        }
        return true;
    }

    private static function acls_by_line() {
        $ids = [];
        foreach (PfkubeHaproxySocket::ask('show acl') as $line) {
            if (preg_match("/^(\d+) \(\) acl .* line (\d+)\b/", $line, $found)) $ids[$found[2]] = $found[1];
        }
        return $ids;
    }

    function stale() { return $this->stale; }

    // $tables has, by frontend, a table or why there is none.
    function obstacle($tables) {
        foreach ($this->stale as $section) {
            $name = PfkubeHaproxyRendering::name_of($section);
            $table = $tables[$name] ?? null;
            if (is_string($table)) return $table;
            $fits = $table && ($table['rules'] ?? $this->rules($name)) === $this->rules($name);
            if (!$fits || !$this->process->loaded()->has_lookups($section)) return "the rules of the {$section} change";
        }
        return '';
    }

    private function rules($name) { return $this->saved->routes["frontend {$name}"] ?? ''; }

    // The tables that would undo a change. One with no tag puts the ACLs of the start back into use.
    function present_tables() {
        $tables = [];
        foreach ($this->stale as $section) {
            $name = PfkubeHaproxyRendering::name_of($section);
            $started = ['tag' => '', 'maps' => [], 'rules' => $this->process->loaded()->routes[$section] ?? ''];
            $tables[$name] = $this->running[$name] ?? $started;
        }
        return $tables;
    }

    // The tables in use stay beside the new ones, since with several threads a request may be half-way through one.
    function change($tables) {
        if (!$this->stale) return;
        $chosen = $this->running;
        foreach (array_map('PfkubeHaproxyRendering::name_of', $this->stale) as $name) {
            $chosen[$name] = $tables[$name] + ['rules' => $this->rules($name)];
        }
        $notes = '';
        foreach ($chosen as $name => $table) {
            $digest = self::digest($table);
            if ($table['tag']) $notes .= "tag:{$name} {$table['tag']}\nfor:{$name} {$table['rules']}:{$digest}\n";
        }
        $by_tag = array_column($chosen, 'maps', 'tag') + array_column($this->running, 'maps', 'tag');
        foreach (self::MAPS as $place => $map) {
            self::replace($map, array_merge(array_column($by_tag, $map), $place ? [$notes] : []));
        }
    }

    private static function replace($map, $texts) {
        $version = (int) strrchr(PfkubeHaproxySocket::tell("prepare map {$map}", '/^New version created: \d+$/'), ' ');
        foreach ($texts as $text) {
            for ($start = 0; $start < strlen($text); $start += strlen($lines)) {
                $lines = substr($text, $start, PfkubeHaproxySocket::MAX_PAYLOAD);
                $lines = substr($lines, 0, strrpos($lines, "\n") + 1);
                PfkubeHaproxySocket::tell("add map @{$version} {$map}", '/^$/', $lines);
            }
        }
        PfkubeHaproxySocket::tell("commit map @{$version} {$map}");
    }
}

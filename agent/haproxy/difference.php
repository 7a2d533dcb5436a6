<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// How a running HAProxy differs from a saved config, in some sections, and whether commands can mend that.

require_once __DIR__ . '/routes.php';
require_once __DIR__ . '/servers.php';
require_once __DIR__ . '/tls.php';

class PfkubeHaproxyDifference {
    private $process, $saved, $backends, $routes, $servers, $tls;

    // $backends has each backend of the config by section, and whether commands may change its servers.
    function __construct($process, $saved, $sections, $backends) {
        [$this->process, $this->saved, $this->backends] = [$process, $saved, $backends];
        $sections = array_intersect($sections, array_keys($saved->lines));
        $this->routes = new PfkubeHaproxyRoutes($process, $saved, $sections);
        $free = array_filter($sections, [$this, 'has_free_servers']);
        $this->servers = new PfkubeHaproxyServers($process, $saved, $free);
        $this->tls = new PfkubeHaproxyTls($process, $saved, $sections);
    }

    private function has_free_servers($section) {
        // With these, the process does not list the servers as they are written.
        $special = preg_grep('/^(server-template |disabled$)/', $this->saved->lines[$section]);
        return !empty($this->backends[$section]) && !$special;
    }

    // The sections whose routes, servers or certificates differ.
    function stale() { return array_merge($this->routes->stale(), $this->servers->stale(), $this->tls->stale()); }

    // Why only a reload will do, or "".
    function obstacle($tables) {
        return $this->change_of_structure() ?: $this->routes->obstacle($tables) ?: $this->servers->obstacle()
            ?: $this->tls->obstacle();
    }

    private function change_of_structure() {
        $loaded = $this->process->loaded();
        if (!$loaded->lines) return 'it runs an earlier haproxy.cfg than the one on the disk';
        if ($new = array_diff_key($this->saved->lines, $loaded->lines)) return 'the ' . key($new) . ' is new';
        // A backend that is merely unused can stay, and is then ready for its next route.
        $gone = array_diff_key($loaded->lines, $this->saved->lines, $this->backends);
        if ($gone) return 'the ' . key($gone) . ' has gone';
        foreach (array_keys($this->saved->lines) as $section) {
            $change = $this->change_in($section, $loaded);
            if ($change) return 'the ' . ($section ?: 'global section') . " {$change}";
        }
        return '';
    }

    private function change_in($section, $loaded) {
        $saved = $this->saved;
        if ($saved->has_lookups($section) && !$loaded->has_lookups($section)) {
            return 'gets the rules that let its routes change while it runs';
        }
        if (!$saved->has_settings_of($loaded, $section)) return 'has other settings';
        if (array_diff_assoc($saved->files[$section] ?? [], $loaded->files[$section] ?? [])) return 'has other files';
        if (!$this->has_free_servers($section) && $saved->server_lines($section) !== $loaded->server_lines($section)) {
            return 'has other servers, and is hand-made or has one that is no plain address';
        }
        return '';
    }

    function present_tables() { return $this->routes->present_tables(); }

    // What a route needs is there before the route, and a server goes only when nothing is sent its way.
    function mend($tables) {
        $this->servers->bring_in();
        $this->tls->change();
        $this->routes->change($tables);
        $this->servers->drain();
        $this->process->record();
    }
}

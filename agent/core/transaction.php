<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The transaction: read, compare and swap, check, save, apply, verify and restore.

require_once __DIR__ . '/unlock.php';
require_once __DIR__ . '/service.php';

class PfkubeAgent {
    const NEEDS = [
        'write_config', 'dump_xml_config', 'parse_xml_config', 'carp_sync_client', 'get_carp_interface_status',
    ];
    static $services = [];
    private $order, $active = [], $undo = [], $saved = false, $config_memory;

    static function serve($encoded) {
        $level = ob_get_level();
        ob_start();
        $agent = new PfkubeAgent();
        try {
            $reply = $agent->run(json_decode(base64_decode($encoded), true));
        } catch (Throwable $error) {
            $reply = ['error' => pfkube_explain($error), 'unchanged' => !$agent->saved];
            if ($agent->saved) $reply['error'] .= "\nThe change is saved; the next run finishes it.";
        }
        while (ob_get_level() > $level) ob_end_clean();
        return base64_encode(json_encode($reply, JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES));
    }

    private function run($order) {
        $this->order = $order;
        $this->config_memory = self::reread_and_weigh();
        foreach ($order['services'] as $name) {
            $service = self::$services[$name];
            $service->name = $name;
            $service->order = $order;
            $service->job = $order['jobs'][$name] ?? [];
            $this->active[$name] = $service->load() ? $service : null;
        }
        if ($order['operation'] === 'sync') {
            carp_sync_client();
            return ['requested' => true];
        }
        return $order['operation'] === 'read' ? $this->read() : $this->commit();
    }

    // The bytes of one copy of the config. The old one is held meanwhile, as it is during any parse.
    private static function reread_and_weigh() {
        $held = $GLOBALS['config'];
        $before = memory_get_usage();
        pfkube_reread();
        return memory_get_usage() - $before;
    }

    private function read() {
        global $g;
        $version = $g['product_version'] ?? trim(pfkube_read('/etc/version'));
        $reply = ['services' => []];
        $reply['facts'] = ['version' => $version, 'php' => PHP_VERSION, 'memory_limit' => ini_get('memory_limit')];
        // The revision's time is rounded down.
        $saved_at = (int) pfkube_get('revision/time');
        $reply['age'] = $saved_at ? microtime(true) - $saved_at - 1 : 0;
        $reply['facts']['memory_used'] = (string) memory_get_usage();
        $reply['facts']['config_memory'] = (string) $this->config_memory;
        $reply['facts']['config_bytes'] = (string) (int) @filesize('/conf/config.xml');
        $reply['facts']['carp'] = self::carp_state();
        foreach (array_keys($this->order['paths']) as $path) {
            $reply['values'][$path] = $this->visible($path);
            $reply['digests'][$path] = self::digest($reply['values'][$path]);
        }
        foreach ($this->active as $name => $service) $reply['services'][$name] = self::status($service);
        return $reply;
    }

    // MASTER if it holds any CARP address, BACKUP if it holds none of them, and empty without CARP.
    private static function carp_state() {
        $state = '';
        foreach (pfkube_rows(pfkube_get('virtualip/vip')) as $vip) {
            if (($vip['mode'] ?? '') !== 'carp') continue;
            if (get_carp_interface_status('_vip' . ($vip['uniqid'] ?? '')) === 'MASTER') return 'MASTER';
            $state = 'BACKUP';
        }
        return $state;
    }

    private static function status($service) {
        if ($service === null) return ['installed' => false, 'missing' => []];
        $needs = array_merge(self::NEEDS, $service->needs());
        $missing = array_values(array_diff($needs, array_filter($needs, 'function_exists')));
        $status = ['installed' => true, 'missing' => $missing];
        if ($missing) return $status;
        $status['state'] = $service->state();
        $status['unapplied_edits'] = $service->unapplied_edits();
        $status['unapplied_rules'] = $service->unapplied_rules();
        $status['drift'] = $service->unfinished() === null ? [] : ['an unfinished run'];
        if ($status['state'] !== 'running') return $status;
        // Saved and running differ on purpose while the GUI waits for Apply.
        if (!$status['unapplied_edits']) $status['drift'] = array_merge($status['drift'], $service->drift());
        $status['details'] = $service->details();
        return $status;
    }

    private static function digest($value) { return sha1(serialize($value)); }

    // The value at a path, cut down to the fields that were asked for: private keys never leave.
    private function visible($path) {
        $fields = $this->order['paths'][$path];
        return $fields ? self::only(pfkube_get($path), $fields) : pfkube_get($path);
    }

    // The field "a/b" stands for b in each entry of the list a.
    private static function only($entries, $fields) {
        if (!is_array($entries)) return $entries;
        $inner = [];
        foreach (preg_grep('~/~', $fields) as $field) {
            [$list, $rest] = explode('/', $field, 2);
            $inner[$list][] = $rest;
        }
        return array_map(function ($entry) use ($fields, $inner) {
            if (!is_array($entry)) return $entry;
            $kept = array_intersect_key($entry, array_flip($fields));
            foreach (array_intersect_key($inner, $entry) as $list => $wanted) {
                $kept[$list] = self::only($entry[$list], $wanted);
            }
            return $kept;
        }, $entries);
    }

    private function commit() {
        if (in_array(null, $this->active, true) || $this->raced()) return ['raced' => true];
        $this->edit();
        if ($refused = $this->refusals()) return ['refused' => $refused];
        $reply = ['warnings' => [], 'details' => [], 'obstacles' => $this->obstacles()];
        if ($this->order['check_only']) return $reply;

        $journals = [];
        foreach ($this->applying() as $name => $service) $journals[$name] = json_encode($service->journal());
        // The checks can take seconds, and the GUI takes no lock: look again just before saving.
        pfkube_reread();
        if ($this->raced()) return ['raced' => true];
        $opened = [];
        foreach ($this->applying() as $name => $service) {
            if ($service->unfinished() === null) $opened[$name] = $service->journal_file();
            file_put_contents($service->journal_file(), $journals[$name]);
        }
        try {
            $this->edit();
            if ($this->undo) $this->save($this->order['description']);
        } catch (PfkubeFailure $failure) {
            array_map('unlink', $opened);
            throw $failure;
        }

        $touched = [];
        try {
            foreach ($this->applying() as $name => $service) {
                $touched[$name] = $service;
                $service->apply();
                $reply['warnings'] = array_merge($reply['warnings'], $service->warnings);
                $reply['details'][$name] = $service->state() === 'running' ? $service->details() : [];
            }
        } catch (Throwable $error) {
            return ['error' => pfkube_explain($error) . "\n" . $this->restore($touched, $opened)];
        }
        foreach ($touched as $service) unlink($service->journal_file());
        return ['obstacles' => $this->obstacles()] + $reply;
    }

    private function obstacles() {
        return array_filter(array_map(function ($service) { return $service->obstacle; }, $this->applying()));
    }

    private function refusals() {
        $refused = [];
        foreach ($this->active as $service) {
            try {
                $service->check();
            } catch (PfkubeRefusal $refusal) {
                $refused[] = $refusal->reply;
            }
            foreach ($service->refusals as $refusal) $refused[] = $refusal->reply;
        }
        return $refused;
    }

    private function applying() {
        return array_intersect_key($this->active, array_flip($this->order['apply']));
    }

    private function raced() {
        foreach ($this->order['expected'] as $path => $digest) {
            if (self::digest($this->visible($path)) !== $digest) return true;
        }
        foreach ($this->order['states'] as $name => $state) {
            if ($this->active[$name]->state() !== $state) return true;
        }
        foreach ($this->applying() as $service) {
            if ($service->would_apply_edits() && !$this->order['allow_unapplied_edits']) return true;
        }
        return false;
    }

    private function edit() {
        foreach ($this->order['edits'] as $edit) {
            $path = $edit['path'];
            $before = pfkube_get($path);
            $after = $edit['value'];
            if (is_array($after)) {
                pfkube_require_round_trip($path, array_values(array_filter($after, 'is_array')));
                $completed = self::completer($before, $this->order['paths'][$path]);
                $after = array_map(function ($item) use ($before, $completed) {
                    return is_int($item) ? $before[$item] : $completed($item);
                }, $after);
            }
            $this->undo[$path] = ['before' => $before, 'after' => $after, 'root' => pfkube_existing_part($path)];
            $this->set($path, $after);
        }
    }

    private function set($path, $value, $keep = 1) {
        foreach ($this->active as $service) $keep = max($keep, $service->lasting_steps($path));
        pfkube_set($path, $value, $keep);
    }

    // Gives an item the fields of its predecessor that never left the firewall. The first field tells which that is.
    private static function completer($entries, $fields) {
        $saved = $fields ? array_column(pfkube_rows($entries), null, $fields[0]) : [];
        return function ($item) use ($saved, $fields) {
            $earlier = $saved ? $saved[$item[$fields[0]]] ?? null : null;
            return $earlier ? $item + array_diff_key($earlier, array_flip($fields)) : $item;
        };
    }

    // write_config() can return a truthy -1, or put the previous file back and return that.
    private function save($description) {
        $wanted = [];
        foreach (array_keys($this->undo) as $path) $wanted[$path] = pfkube_fingerprint(pfkube_get($path));
        $result = write_config($description);
        if (!is_array($result)) {
            throw new PfkubeFailure('pfSense could not write config.xml. Check its free disk space and its notices.');
        }
        foreach ($wanted as $path => $fingerprint) {
            if (pfkube_fingerprint(pfkube_get($path)) !== $fingerprint) {
                throw new PfkubeFailure('pfSense put its previous config.xml back after the save. See its notices.');
            }
        }
        $this->saved = true;
    }

    private function restore($touched, $opened) {
        if (!$this->undo) return 'The config was not changed. The next run tries again.';
        try {
            pfkube_reread();
            foreach (array_reverse($this->undo) as $path => $step) {
                if (pfkube_fingerprint(pfkube_get($path)) !== pfkube_fingerprint($step['after'])) {
                    throw new PfkubeFailure("Somebody else has saved {$path} in the meantime.");
                }
                $this->set($path, $step['before'], $step['root']);
            }
            $this->save("{$this->order['description']}, undone");
        } catch (Throwable $error) {
            return 'The change is saved and could not be undone: ' . pfkube_explain($error)
                . ' The next run tries again.';
        }
        $problems = '';
        // In the order of applying again: HAProxy cannot listen on a virtual IP until that is back.
        foreach ($touched as $name => $service) {
            try {
                $service->apply();
            } catch (Throwable $error) {
                unset($opened[$name]);
                $problems .= "\n{$service->title()} did not confirm it: " . pfkube_explain($error);
            }
        }
        array_map('unlink', $opened);
        if ($problems) return "The previous config is saved again.{$problems}\nThe next run tries again.";
        return 'The previous config is restored, and the services run with it.';
    }
}

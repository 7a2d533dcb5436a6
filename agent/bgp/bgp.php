<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// What FRR and OpenBGPD share.

require_once __DIR__ . '/../core/transaction.php';

abstract class PfkubeBgp extends PfkubeService {
    // Set by the first apply, so that the second knows that it undoes one.
    private $applied = false;

    // Whether the operator's raw config stands in for the one that the package would generate.
    abstract protected function is_overridden();
    // Brings an enabled daemon to the config in memory. $state is the one from before.
    abstract protected function reload($state);
    // Undoes the change that enabled the daemon.
    abstract protected function disable();

    function needs() { return ['get_carp_interface_status']; }

    // Both packages apply a GUI save at once.
    function unapplied_edits() { return false; }

    // An entry that was removed is not in the config for a later run to find.
    function journal() { return ['peers' => $this->changed('peers'), 'lists' => $this->changed('lists')]; }

    function apply() {
        $state = $this->state();
        $undoing = $this->applied;
        $this->applied = true;
        if ($this->is_overridden()) return;
        if ($state !== 'disabled') {
            $this->reload($state);
        } elseif ($undoing) {
            $this->disable();
        }
    }

    protected function changed($what) {
        $names = array_merge($this->job[$what] ?? [], $this->unfinished()[$what] ?? []);
        return array_values(array_unique(array_map([$this, 'canonical'], $names)));
    }

    protected function entries($section) { return pfkube_rows(pfkube_get("installedpackages/{$section}/config")); }
    protected function setting($section, $key) { return pfkube_get("installedpackages/{$section}/config/0/{$key}"); }

    protected function is_standby($section) {
        $vip = $this->setting($section, 'carpstatusvid');
        if (!$vip || $vip === 'none') return false;
        return in_array(strtoupper((string) get_carp_interface_status($vip)), ['BACKUP', 'INIT'], true);
    }

    // One spelling for an address. Other words pass.
    protected function canonical($word) {
        $packed = @inet_pton((string) $word);
        return $packed ? inet_ntop($packed) : (string) $word;
    }

    protected function our_names($section, $key) {
        $names = [];
        foreach ($this->entries($section) as $entry) {
            if ($this->is_ours($entry['descr'] ?? '')) $names[] = $this->canonical($entry[$key] ?? '');
        }
        return array_values(array_unique($names));
    }

    // Returns [exit code, output without the scratch file's name].
    protected function try_config($arguments, $text) {
        $file = tempnam('/tmp', 'pfkube');
        try {
            file_put_contents($file, $text);
            [$code, $output] = pfkube_exec(array_merge($arguments, [$file]));
        } finally {
            unlink($file);
        }
        return [$code, str_replace($file, 'config', $output)];
    }

    // $problem says in words what is still wrong, or gives ''.
    protected function confirm($problem, $advice) {
        $found = '';
        $solved = $this->wait_for(function () use ($problem, &$found) {
            $found = $problem();
            return $found === '';
        });
        if ($solved) return;
        throw new PfkubeFailure("{$this->title()} did not take the change within {$this->order['verify_timeout']} "
            . "seconds: {$found}. {$advice}");
    }

    protected function in_words($differences) {
        $listed = implode(', ', array_slice($differences, 0, 5)) . (count($differences) > 5 ? ' and others' : '');
        return $differences ? "it differs from the config in {$listed}" : '';
    }
}

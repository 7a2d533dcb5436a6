<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// What the transaction asks of a service, and what every service can use.

require_once __DIR__ . '/errors.php';
require_once __DIR__ . '/config.php';
require_once __DIR__ . '/system.php';

// One for each service. A method reports failure by throwing PfkubeFailure.
abstract class PfkubeService {
    public $name, $order, $job = [], $warnings = [], $refusals = [];
    // Set by check() or apply(), for a job that can be done in a gentle way: why it takes the other.
    public $obstacle = '';

    abstract function title();
    // running, stopped, disabled or standby.
    abstract function state();
    abstract function unapplied_edits();
    // Names of this owner's saved entries that the running daemon lacks or has otherwise.
    abstract function drift();
    // Judges the config in memory, and touches nothing that the daemon reads.
    // To single out entries, it throws a PfkubeRefusal, or adds several to $refusals.
    abstract function check();
    // Brings the daemon to the config in memory, and confirms it. Also used to undo a change.
    abstract function apply();

    // Loads the service's PHP; false if its package is not installed.
    function load() { return true; }
    // The functions of pfSense that it calls.
    function needs() { return []; }
    function details() { return []; }
    // Whether edits to the filter wait in the GUI, where its apply can reload the filter.
    function unapplied_rules() { return false; }
    // Whether this job's apply would put live what waits in the GUI.
    function would_apply_edits() { return $this->unapplied_edits(); }
    // What a later run must know in order to finish this one. Called before the save.
    function journal() { return []; }
    // How many steps of a path stay in the config when a removal leaves them empty.
    function lasting_steps($path) { return 1; }

    function is_ours($text) {
        foreach ($this->order['markers'] as $start) {
            if (is_string($text) && strpos($text, $start) !== false) return true;
        }
        return false;
    }

    // The file exists from just before a save until the daemon has confirmed it.
    function journal_file() { return "/var/run/pfkube-{$this->name}.unfinished"; }

    function unfinished() {
        $file = $this->journal_file();
        return is_file($file) ? (array) json_decode(file_get_contents($file), true) : null;
    }

    function wait_for($condition) {
        $deadline = microtime(true) + $this->order['verify_timeout'];
        for ($pause = 20000; !$condition(); $pause = min($pause * 2, 300000)) {
            if (microtime(true) > $deadline) return false;
            usleep($pause);
        }
        return true;
    }
}

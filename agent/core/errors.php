<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// The ways to fail, and their words for the user.

// A failure whose message is written for the user.
class PfkubeFailure extends Exception {}

// Thrown by a check that can name the entries at fault, so that the rest can be planned without them.
class PfkubeRefusal extends Exception {
    public $reply;

    // Reasons are by name. So is the port, where that is what an entry cannot have.
    function __construct($kind, $cause, $reasons, $ports = []) {
        $this->reply = ['kind' => $kind, 'cause' => $cause, 'reasons' => (object) $reasons, 'ports' => (object) $ports];
    }
}

function pfkube_explain($error) {
    if ($error instanceof PfkubeFailure) return $error->getMessage();
    $place = basename($error->getFile()) . " line {$error->getLine()}";
    return 'PHP on the firewall raised ' . get_class($error)
        . ": {$error->getMessage()} ({$place}). Check that pfSense and its packages are up to date.";
}

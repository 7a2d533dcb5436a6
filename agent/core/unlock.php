<?php
// SPDX-License-Identifier: GPL-3.0-or-later
// Frees the lock of XML-RPC however the call ends.

// After a fatal error pfSense does not unlock, and a daemon started here would hold that lock for as long as it runs.
register_shutdown_function(function () {
    if (is_resource($GLOBALS['xmlrpclockkey'] ?? null)) flock($GLOBALS['xmlrpclockkey'], LOCK_UN);
});

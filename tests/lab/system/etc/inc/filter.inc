<?php
/* pf does not run here. Reloads are counted, and once a test has started the filter, nftables stands in for it. */
require_once 'config.inc';
require_once 'lab_nftables.inc';

$pf_reserved_keywords = ['all', 'any', 'block', 'from', 'nat', 'rdr', 'table', 'to'];

/* As from pfSense 2.7 on, nothing calls this again when a request saves an alias. */
function alias_make_table() {
	$GLOBALS['aliastable'] = array_column(config_get_path('aliases/alias', []), null, 'name');
}
alias_make_table();

function is_validaliasname($name) {
	$is_taken = in_array($name, ['port', 'pass']) || getprotobyname($name) || getservbyname($name, 'tcp');
	return !$is_taken && preg_match('/^(?!_*$|\d*$)\w{1,31}$/', $name);
}

/* pfSense hands this to another process, and nobody learns how it ends. */
function filter_configure() {
	alias_make_table();
	filter_configure_sync();
}

function filter_configure_sync($delete_states = true) {
	lab_count('filter_reloads');
	$status = '/var/run/filter_reload_status';
	file_put_contents($status, "Initializing\n");
	if (config_path_enabled('system', 'disablefilter')) {
		return null;
	}
	$error = lab_fault('filter_load_fails') ? '/tmp/rules.debug:17: cannot define table' : lab_load_nftables();
	file_put_contents($status, $error ? "There were error(s) loading the rules: $error\n" : "Done\n", FILE_APPEND);
	return $error ? null : 0;
}

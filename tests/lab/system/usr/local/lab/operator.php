<?php
/* Runs PHP for a test, as an operator at the GUI or the console would. Standard input holds the code and its data. */
require_once 'config.inc';
require_once 'functions.inc';
require_once 'filter.inc';

/* For each service: the parts of the config that it reads, and the flag that the GUI raises until they are applied. */
function lab_service_inputs($tree) {
	$packages = lab_list($tree, 'installedpackages');
	$named = fn($prefix) => array_filter($packages, fn($key) => lab_starts_with($key, $prefix), ARRAY_FILTER_USE_KEY);
	$parts = fn(...$names) => array_map(fn($name) => lab_list($tree, $name), $names);
	return [
		'vips' => [$parts('virtualip'), 'vip'],
		'aliases' => [$parts('aliases'), 'aliases'],
		'filter' => [$parts('filter', 'nat'), 'filter'],
		'unbound' => [$parts('unbound', 'system', 'dhcpd'), 'unbound'],
		'dnsmasq' => [$parts('dnsmasq'), 'hosts'],
		'haproxy' => [$named('haproxy'), 'haproxy.conf'],
		'frr' => [$named('frr'), null],
		'openbgpd' => [$named('openbgpd'), null],
	];
}

function lab_apply_service($service, $before) {
	if ($service === 'haproxy') {
		// In the GUI, Apply is a request of its own.
		alias_make_table();
		if (lab_package('haproxy') && !haproxy_check_and_run($messages, true)) {
			throw new Exception("HAProxy refused the config: $messages");
		}
		return;
	}
	$applies = [
		'vips' => fn() => lab_apply_vips(lab_list($before, 'virtualip', 'vip')),
		'aliases' => 'filter_configure',
		'filter' => 'filter_configure',
		'unbound' => 'services_unbound_configure',
		'dnsmasq' => 'services_dnsmasq_configure',
		'frr' => fn() => lab_package('frr') && frr_generate_config(),
		'openbgpd' => fn() => lab_package('openbgpd') && openbgpd_install_conf(),
	];
	$applies[$service]();
}

function lab_apply_changes($before, $apply, $mark_dirty) {
	$earlier = lab_service_inputs($before);
	$changed = array_filter(
		lab_service_inputs($GLOBALS['config']),
		fn($now, $service) => $now !== $earlier[$service],
		ARRAY_FILTER_USE_BOTH
	);
	if ($apply && isset($changed['dnsmasq'])) {
		// It may have to give up port 53 to Unbound.
		lab_stop('dnsmasq');
	}
	foreach ($changed as $service => [, $flag]) {
		if ($apply) {
			lab_apply_service($service, $before);
			clear_subsystem_dirty((string) $flag);
		} elseif ($flag && $mark_dirty) {
			mark_subsystem_dirty($flag);
		}
	}
}

function lab_save($tree, $apply, $mark_dirty) {
	$before = $GLOBALS['config'];
	$GLOBALS['config'] = $tree;
	@unlink('/conf/config.xml.bad');
	write_config('Saved in the GUI');
	if (file_exists('/conf/config.xml.bad')) {
		throw new Exception('That config does not survive the trip through XML, and was rolled back');
	}
	lab_apply_changes($before, $apply, $mark_dirty);
}

function lab_load($text, $apply) {
	$before = $GLOBALS['config'];
	lab_replace_file('/cf/conf/config.xml', $text);
	$GLOBALS['config'] = lab_read_config(false);
	if (!is_array($GLOBALS['config'])) {
		throw new Exception('That config.xml does not parse');
	}
	lab_apply_changes($before, $apply, false);
}

function lab_stop_service($service) {
	$daemons = ['frr' => ['bgpd', 'bfdd', 'staticd', 'zebra', 'mgmtd'], 'openbgpd' => ['bgpd']][$service] ?? [$service];
	array_map('lab_stop', $daemons);
}

function lab_restart_service($service) {
	lab_stop_service($service);
	if ($service === 'haproxy') {
		// The service script does not check first.
		lab_package('haproxy') && haproxy_configure();
	} else {
		lab_apply_service($service, $GLOBALS['config']);
	}
}

/* Moves the addresses, and runs the hooks of the packages that follow a CARP VIP. */
function lab_set_carp($state) {
	$floating = fn($vip) => $vip['mode'] === 'carp' || lab_starts_with($vip['interface'], '_vip');
	array_map('interface_vip_bring_down', array_filter(config_get_path('virtualip/vip', []), $floating));
	file_put_contents(LAB_STATE . '/carp', $state);
	lab_apply_vips([]);
	if (config_path_enabled('installedpackages/haproxy', 'carpdev') && lab_package('haproxy')) {
		// It starts from the files that are there.
		haproxy_check_run(0);
	}
	foreach (['frr', 'openbgpd'] as $service) {
		if (config_get_path("installedpackages/$service/config/0/carpstatusvid", 'none') !== 'none') {
			lab_apply_service($service, $GLOBALS['config']);
		}
	}
}

function lab_evaluate($code, $data) {
	global $config, $g;
	eval($code);
	return $toreturn ?? null;
}

$lab_request = json_decode(stream_get_contents(STDIN), true);
$lab_result = json_encode(lab_evaluate($lab_request['code'], $lab_request['data']), JSON_INVALID_UTF8_SUBSTITUTE);
echo "\n", $lab_result;

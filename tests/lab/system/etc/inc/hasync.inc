<?php
/* Config sync between the nodes of an HA pair: what the primary sends, and what the secondary does with it. */
require_once 'functions.inc';
require_once 'filter.inc';

const LAB_SYNCED_SECTIONS = [
	'synchronizerules' => ['filter'],
	'synchronizealiases' => ['aliases'],
	'synchronizenat' => ['nat'],
	'synchronizevirtualip' => ['virtualip'],
	'synchronizednsforwarder' => ['dnsmasq', 'unbound'],
	'synchronizecerts' => ['ca', 'cert', 'crl'],
];
const LAB_REPLACED_SECTIONS = [
	'aliases', 'ca', 'cert', 'crl', 'dhcpd', 'dhcrelay', 'dhcrelay6', 'dnshaper', 'dnsmasq', 'filter', 'ipsec', 'nat',
	'openvpn', 'schedules', 'shaper', 'unbound', 'wol',
];

function lab_is_node_local_vip($vip) {
	$floats = $vip['interface'] === 'lo0' || lab_starts_with($vip['interface'], '_vip');
	return $vip['mode'] === 'proxyarp' || ($vip['mode'] === 'ipalias' && !$floats);
}

/* Every ticked section, changed or not. */
function lab_sections_to_sync() {
	$sections = [];
	foreach (LAB_SYNCED_SECTIONS as $switch => $names) {
		foreach (config_get_path("hasync/$switch") ? $names : [] as $name) {
			$sections[$name] = config_get_path($name, []);
		}
	}
	foreach (['filter' => 'rule', 'nat' => 'rule', 'aliases' => 'alias', 'dnsmasq' => 'hosts'] as $name => $list) {
		if (isset($sections[$name][$list])) {
			$sections[$name][$list] = array_values(array_filter($sections[$name][$list], fn($entry) => !isset($entry['nosync'])));
		}
	}
	if (isset($sections['virtualip'])) {
		$sections['virtualip'] = ['vip' => []];
		foreach (config_get_path('virtualip/vip', []) as $vip) {
			if ($vip['mode'] === 'carp') {
				$vip['advskew'] = (string) min(254, (int) ($vip['advskew'] ?? 0) + 100);
			}
			if (!lab_is_node_local_vip($vip)) {
				$sections['virtualip']['vip'][] = $vip;
			}
		}
	}
	return $sections;
}

function lab_receive_sections($sections) {
	global $config;
	$before = $config;
	$packages = lab_is_modern() ? lab_list($sections, 'installedpackages') : [];
	if (lab_is_modern()) {
		unset($sections['installedpackages']);
	}
	$own_vips = array_filter(lab_list($before, 'virtualip', 'vip'), 'lab_is_node_local_vip');
	if (isset($sections['virtualip'])) {
		$sections['virtualip'] = ['vip' => [...$own_vips, ...lab_list($sections, 'virtualip', 'vip')]];
	}
	foreach ($sections as $name => $section) {
		$whole = in_array($name, LAB_REPLACED_SECTIONS, true) || !is_array($section);
		$config[$name] = $whole ? $section : array_replace(lab_list($config, $name), $section);
	}
	$with_haproxy = isset($packages['haproxy']) && lab_package('haproxy') && lab_haproxy_adopt($packages['haproxy']);
	write_config('Sections received from the HA peer: ' . implode(', ', array_keys($sections)));

	$forced = false;
	if (isset($sections['virtualip'])) {
		$earlier = lab_list($before, 'virtualip', 'vip');
		foreach (config_get_path('virtualip/vip', []) as $vip) {
			$forced = $forced || lab_is_node_local_vip($vip) || !in_array($vip, $earlier) || !does_vip_exist($vip);
		}
		lab_apply_vips($earlier);
	}
	filter_configure();
	foreach (['dnsmasq' => 'services_dnsmasq_configure', 'unbound' => 'services_unbound_configure'] as $name => $restart) {
		if ($forced || lab_list($before, $name) !== lab_list($config, $name)) {
			$restart(false);
		}
	}
	if ($with_haproxy) {
		haproxy_configure();
	}
}

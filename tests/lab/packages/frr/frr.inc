<?php
/* The FRR package: frr.conf, and the background command that applies it and reports nothing. */
require_once 'functions.inc';
require_once 'frr/frr_bgp.inc';
require_once 'frr/frr_policy.inc';

global $frr_daemons;
$frr_daemons = [...(lab_setting('frr_major_version') >= 9 ? ['mgmtd'] : []), 'zebra', 'staticd', 'bgpd', 'bfdd'];

function lab_frr_entries($section) {
	return config_get_path("installedpackages/$section/config", []);
}

function lab_frr_settings($section) {
	return lab_list(lab_frr_entries($section), 0);
}

/* The GUI stores "none" for a choice that is not made. */
function lab_frr_choice($entry, $key) {
	return ($entry[$key] ?? 'none') === 'none' ? '' : $entry[$key];
}

function lab_frr_text() {
	if ($raw = lab_frr_settings('frrglobalraw')['frr'] ?? '') {
		return str_replace("\r", '', base64_decode($raw));
	}
	$settings = lab_frr_settings('frr');
	frr_generate_config_bgp();
	return lab_lines([
		'! Written by the FRR package. Changes made here are lost.',
		'frr defaults traditional',
		'hostname ' . config_get_path('system/hostname') . '.' . config_get_path('system/domain'),
		lab_option('password', $settings['password'] ?? ''),
		empty($settings['logging']) ? null : 'log syslog',
		'service integrated-vtysh-config',
		lab_option('ip router-id', $settings['routerid'] ?? ''),
		'!',
		$GLOBALS['frr_integrated_config']['bgpd'] . '!',
		lab_frr_prefix_lists(),
		lab_frr_route_maps(),
		lab_frr_bfd(),
		'line vty',
		'!',
	]);
}

function lab_frr_daemons() {
	$settings = lab_frr_settings('frr');
	if (empty($settings['enable']) || lab_is_standby($settings['carpstatusvid'] ?? '')) {
		return [];
	}
	$optional = ['bgpd' => 'frrbgp', 'bfdd' => 'frrbfd'];
	$always = array_diff($GLOBALS['frr_daemons'], array_keys($optional));
	return [...$always, ...array_keys(array_filter($optional, fn($section) => !empty(lab_frr_settings($section)['enable'])))];
}

function frr_generate_config_integrated() {
	file_put_contents('/var/etc/frr/frr.conf', lab_frr_text());
}

function frr_generate_config() {
	safe_mkdir('/var/etc/frr');
	frr_generate_config_integrated();
	file_put_contents('/var/etc/frr/vtysh.conf', "service integrated-vtysh-config\n");
	// With no global settings at all, the package does not even stop its daemons.
	if (!lab_frr_settings('frr')) {
		return;
	}

	$daemons = lab_frr_daemons();
	$earlier = @file_get_contents('/var/etc/frr/daemons');
	file_put_contents('/var/etc/frr/daemons', implode(' ', $daemons));
	$is_up = fn($daemon) => isvalidpid("/var/run/frr/$daemon.pid");
	if (!$daemons) {
		$action = 'stop';
	} elseif ($earlier === implode(' ', $daemons) && array_filter($daemons, $is_up) === $daemons) {
		$action = 'reload';
	} else {
		$action = 'restart';
	}
	if ($daemons) {
		lab_count("frr_{$action}s");
	}
	if ($action !== 'reload' || !lab_fault('frr_reload_fails')) {
		lab_background("flock --close /tmp/frr.lock sh /usr/local/pkg/frr/service.sh $action");
	}
}

<?php
/* The OpenBGPD package. It escapes nothing and ignores every failure. */
require_once 'functions.inc';
require_once 'service-utils.inc';

function is_openbgpd_running() {
	return is_process_running('bgpd');
}

function lab_openbgpd_neighbor($neighbor, $listen_address) {
	$rows = lab_list($neighbor, 'row');
	$settings = [
		empty($neighbor['descr']) ? null : "descr \"{$neighbor['descr']}\"",
		empty($neighbor['md5sigpass']) ? null : "tcp md5sig password \"{$neighbor['md5sigpass']}\"",
		empty($neighbor['md5sigkey']) ? null : "tcp md5sig key \"{$neighbor['md5sigkey']}\"",
	];
	foreach ($rows as $row) {
		$line = lab_words([$row['parameters'] ?? '', $row['parmvalue'] ?? '']);
		// The bgpd of pfSense 2.4.5 knew these; today's has another word for two of them, and lacks the others.
		$settings[] = preg_replace(['/^announce (none|default-route)$/', '/^announce (all|self)$/'], ['export $1', '# $0'], $line);
	}
	if (!in_array('local-address', array_column($rows, 'parameters'), true)) {
		$settings[] = "local-address $listen_address";
	}
	return "neighbor {$neighbor['neighbor']} {\n" . lab_lines($settings, "\t") . '}';
}

function lab_openbgpd_text($settings) {
	if ($raw = config_get_path('installedpackages/openbgpd/rawconfig')) {
		return is_array($raw) ? lab_lines($raw['item']) : base64_decode($raw);
	}
	$listen_address = ($settings['listenip'] ?? '') ?: '0.0.0.0';
	$neighbors = config_get_path('installedpackages/openbgpdneighbors/config', []);
	$blocks = [];
	foreach ($neighbors as $neighbor) {
		$blocks[$neighbor['groupname'] ?? ''][] = lab_openbgpd_neighbor($neighbor, $listen_address);
	}
	return lab_lines([
		'# Written by the OpenBGPD package. Changes made here are lost.',
		lab_option('AS', $settings['asnum'] ?? ''),
		lab_option('fib-update', $settings['fibupdate'] ?? ''),
		lab_option('holdtime', $settings['holdtime'] ?? ''),
		"listen on $listen_address",
		lab_option('router-id', $settings['routerid'] ?? ''),
		array_map(fn($row) => lab_option('network', $row['networks'] ?? ''), lab_list($settings, 'row')),
		array_map(
			fn($group) => ["group \"{$group['name']}\" {", "\tremote-as {$group['remoteas']}", $blocks[$group['name']] ?? [], '}'],
			config_get_path('installedpackages/openbgpdgroups/config', [])
		),
		$blocks[''] ?? [],
		'deny from any',
		'deny to any',
		array_map(fn($address) => ["allow from $address", "allow to $address"], array_column($neighbors, 'neighbor')),
	]);
}

function openbgpd_install_conf() {
	$settings = config_get_path('installedpackages/openbgpd/config/0', []);
	safe_mkdir('/var/etc/openbgpd');
	safe_mkdir('/var/run/openbgpd');
	file_put_contents('/var/etc/openbgpd/bgpd.conf', lab_openbgpd_text($settings));
	chmod('/var/etc/openbgpd/bgpd.conf', 0600);
	if (lab_is_standby($settings['carpstatusvid'] ?? '')) {
		lab_stop('bgpd');
		return;
	}
	lab_count('openbgpd_reloads');
	if (!lab_fault('openbgpd_reload_fails')) {
		mwexec(is_openbgpd_running() ? '/usr/local/sbin/bgpctl reload' : '/usr/local/sbin/bgpd -f /var/etc/openbgpd/bgpd.conf');
	}
}

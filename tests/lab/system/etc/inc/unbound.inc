<?php
/* Unbound's files. Writing them never signals the daemon, except in unbound_hosts_generate(). */
require_once 'system.inc';

function create_unbound_chroot_path($subdir = '') {
	if (!is_dir("/var/unbound$subdir")) {
		mkdir("/var/unbound$subdir", 0755, true);
		chown("/var/unbound$subdir", 'unbound');
	}
}

function lab_unbound_write($subdir, $name, $text) {
	create_unbound_chroot_path($subdir);
	file_put_contents("/var/unbound$subdir/$name", $text);
}

function lab_unbound_zone_type() {
	$known = ['deny', 'refuse', 'static', 'transparent', 'typetransparent', 'redirect', 'inform', 'inform_deny', 'nodefault'];
	$type = config_get_path('unbound/system_domain_local_zone_type');
	$applies = in_array($type, $known, true) && !config_path_enabled('unbound', 'disable_auto_added_host_entries');
	return $applies ? $type : 'transparent';
}

function unbound_add_host_entries($subdir = '') {
	$system_domain = config_get_path('system/domain');
	$domains = [$system_domain => []];
	foreach (system_hosts_entries(config_get_path('unbound')) as $host) {
		$domains[$host['domain']][] = $host;
	}
	$zone_type = lab_unbound_zone_type();
	$short_names = config_path_enabled('unbound', 'always_add_short_names');
	$text = $domains[$system_domain] ? "local-zone: \"$system_domain.\" $zone_type\n" : '';
	$has_pointer = [];
	foreach ($domains as $domain => $hosts) {
		$is_system = $domain === $system_domain;
		foreach ($hosts as ['ipaddr' => $address, 'fqdn' => $fqdn, 'name' => $name]) {
			$family = is_ipaddr($address);
			if (!$family) {
				continue;
			}
			$record = ($family === 4 ? 'A' : 'AAAA') . " $address";
			$text .= isset($has_pointer[$address]) ? '' : "local-data-ptr: \"$address $fqdn\"\n";
			$has_pointer[$address] = true;
			$text .= ($is_system ? $name === 'localhost' : $short_names) ? "local-data: \"$name. $record\"\n" : '';
			$text .= $is_system && $zone_type === 'redirect' ? "local-zone: \"$fqdn.\" redirect\n" : '';
			$text .= "local-data: \"$fqdn. $record\"\n";
		}
	}
	lab_unbound_write($subdir, 'host_entries.conf', $text);
	touch("/var/unbound$subdir/dhcpleases_entries.conf");
}

function lab_unbound_interfaces($settings) {
	$keys = explode(',', ($settings['active_interface'] ?? '') ?: 'all');
	if (in_array('all', $keys, true)) {
		return ['interface-automatic: yes'];
	}
	$lines = [];
	foreach ($keys as $key) {
		$lines[] = [lab_option('interface:', get_interface_ip($key)), lab_option('interface:', get_interface_ipv6($key))];
	}
	return $lines;
}

function unbound_generate_config_text($settings = null, $subdir = '') {
	$settings ??= config_get_path('unbound', []);
	$directory = "/var/unbound$subdir";
	$script = isset($settings['python']) ? $settings['python_script'] ?? '' : '';
	$uses_kea = lab_is_modern() && config_get_path('dhcpbackend') === 'kea';
	return lab_lines([
		'server:',
		'chroot: /var/unbound',
		'username: "unbound"',
		'directory: "/var/unbound"',
		'pidfile: "/var/run/unbound.pid"',
		// pfSense logs to syslog. The lab counts starts and reloads in this file.
		'use-syslog: no',
		'logfile: "/var/unbound/unbound.log"',
		'port: ' . (is_port($settings['port'] ?? '') ? $settings['port'] : 53),
		'verbosity: 1',
		'do-ip4: yes',
		'do-ip6: ' . (config_path_enabled('system', 'ipv6allow') ? 'yes' : 'no'),
		'do-daemonize: yes',
		'module-config: "' . lab_words([$script ? 'python' : null, isset($settings['dnssec']) ? 'validator' : null, 'iterator']) . '"',
		isset($settings['dnssec']) ? "auto-trust-anchor-file: $directory/root.key" : null,
		'num-threads: 2',
		'do-not-query-address: 0.0.0.0/0',
		'do-not-query-address: ::/0',
		lab_unbound_interfaces($settings),
		'',
		"include: $directory/access_lists.conf",
		"include: $directory/host_entries.conf",
		"include: $directory/" . ($uses_kea ? 'leases/*' : 'dhcpleases_entries.conf'),
		isset($settings['regovpnclients']) ? "include: $directory/openvpn.*.conf" : null,
		"include: $directory/domainoverrides.conf",
		isset($settings['forwarding']) ? ['forward-zone:', "\tname: \".\"", "\tforward-addr: 203.0.113.53"] : [],
		'',
		empty($settings['custom_options']) ? null : base64_decode($settings['custom_options']),
		'',
		"include: $directory/remotecontrol.conf",
		$script ? ['python:', "python-script: $script.py"] : [],
	]);
}

function unbound_generate_config($settings = null, $subdir = '') {
	unbound_add_host_entries($subdir);
	$forwarders = [];
	foreach (config_get_path('unbound/domainoverrides', []) as $override) {
		$forwarders[$override['domain']] ??= ['forward-zone:', "\tname: \"{$override['domain']}\""];
		$forwarders[$override['domain']][] = "\tforward-addr: {$override['ip']}";
	}
	lab_unbound_write($subdir, 'domainoverrides.conf', lab_lines($forwarders));
	$access = ['127.0.0.1/32 allow_snoop', '::1 allow_snoop', '127.0.0.0/8 allow', '192.0.2.0/24 allow', '2001:db8::/64 allow'];
	lab_unbound_write($subdir, 'access_lists.conf', lab_lines(array_map(fn($rule) => "access-control: $rule", $access)));
	lab_unbound_write($subdir, 'unbound.conf', unbound_generate_config_text($settings, $subdir));
}

function unbound_remote_control_setup($subdir = '') {
	$directory = "/var/unbound$subdir";
	if (@filesize("$directory/remotecontrol.conf") && file_exists("$directory/unbound_control.key")) {
		return;
	}
	lab_unbound_write($subdir, 'remotecontrol.conf', "remote-control:\n" . lab_lines([
		'control-enable: yes',
		'control-interface: 127.0.0.1',
		'control-port: 953',
		"server-key-file: \"$directory/unbound_server.key\"",
		"server-cert-file: \"$directory/unbound_server.pem\"",
		"control-key-file: \"$directory/unbound_control.key\"",
		"control-cert-file: \"$directory/unbound_control.pem\"",
	], "\t"));
	foreach (glob(LAB_STATE . '/unbound-keys/*') as $key) {
		copy($key, "$directory/" . basename($key));
	}
}

/* The GUI's trial run of a resolver config, in a folder of its own. */
function test_unbound_config($settings, &$output) {
	rmdir_recursive('/var/unbound/test');
	unbound_generate_config($settings, '/test');
	unbound_remote_control_setup('/test');
	exec('/usr/local/sbin/unbound-checkconf /var/unbound/test/unbound.conf 2>&1', $output, $status);
	if ($status === 0) {
		rmdir_recursive('/var/unbound/test');
	}
	return $status;
}

function sync_unbound_service() {
	unbound_remote_control_setup();
	unbound_generate_config();
	mwexec('/usr/local/sbin/unbound -c /var/unbound/unbound.conf');
}

function unbound_hosts_generate() {
	unbound_add_host_entries();
	if (is_process_running('unbound')) {
		mwexec('/usr/local/sbin/unbound-control -c /var/unbound/unbound.conf reload');
	}
}

<?php
/* Interfaces and virtual IPs. Addresses are real; the CARP state is only recorded. */
require_once 'config.lib.inc';

function get_configured_vip($id) {
	foreach (config_get_path('virtualip/vip', []) as $vip) {
		if (isset($vip['uniqid']) && "_vip{$vip['uniqid']}" === $id) {
			return $vip;
		}
	}
	return null;
}

/* The interface key under a VIP, which may itself be stacked on a CARP VIP. */
function lab_parent_interface($key) {
	for ($depth = 0; $depth < 2 && lab_starts_with((string) $key, '_vip'); $depth++) {
		$key = get_configured_vip($key)['interface'] ?? null;
	}
	return $key;
}

function get_real_interface($key = 'wan') {
	$key = lab_parent_interface($key);
	return $key === 'lo0' ? 'lo0' : config_get_path("interfaces/$key/if");
}

function lab_interface_address($key, $field, $family) {
	$address = lab_starts_with($key, '_vip')
		? get_configured_vip($key)['subnet'] ?? null
		: config_get_path("interfaces/$key/$field");
	if ($key === 'lo0') {
		$address = $family === 4 ? '127.0.0.1' : '::1';
	}
	if ($address === 'dhcp') {
		// No DHCP server runs. The interface keeps the address that the machine was started with.
		$address = strtok(current(preg_grep('/\./', lab_device_addresses(get_real_interface($key)))), '/');
	}
	return is_ipaddr($address) === $family ? $address : null;
}

function get_interface_ip($key = 'wan') {
	return lab_interface_address($key, 'ipaddr', 4);
}

function get_interface_ipv6($key = 'wan') {
	return lab_interface_address($key, 'ipaddrv6', 6);
}

function lab_carp_state() {
	return trim(file_get_contents(LAB_STATE . '/carp'));
}

/* The address of a CARP backup goes on the loopback device: daemons can bind it, but no neighbour finds it there. */
function lab_vip_device($vip) {
	$follows_carp = $vip['mode'] === 'carp' || lab_starts_with($vip['interface'], '_vip');
	if ($follows_carp && lab_carp_state() !== 'MASTER') {
		return 'lo';
	}
	return ['wan' => 'vtnet0', 'lan' => 'vtnet1'][lab_parent_interface($vip['interface'])] ?? 'lo';
}

function lab_add_address($vip) {
	$address = escapeshellarg("{$vip['subnet']}/{$vip['subnet_bits']}");
	$flags = is_ipaddrv6($vip['subnet']) ? 'nodad preferred_lft 0' : '';
	// With a prefix route, an address on the loopback device would make its whole subnet local.
	mwexec("ip address replace $address dev " . lab_vip_device($vip) . " noprefixroute $flags");
}

/* As on pfSense, the parent is found through the entry's uniqid, so an entry that is not in the config is skipped. */
function lab_bring_up_vip($vip) {
	$parent = lab_parent_interface('_vip' . ($vip['uniqid'] ?? ''));
	if ($parent !== 'lo0' && !($parent && config_path_enabled("interfaces/$parent"))) {
		return null;
	}
	if (!lab_fault('vip_stays_down')) {
		lab_add_address($vip);
	}
	return get_real_interface($parent);
}

function interface_ipalias_configure(&$vip) {
	if ($vip['mode'] === 'ipalias') {
		lab_bring_up_vip($vip);
	}
}

/* pfSense 2.6 also restarts every IP alias on that interface, unasked. In a call, the 2.7 profile is as harsh. */
function interface_carp_configure(&$vip, $maintenance = false, $reload_aliases = false) {
	$device = $vip['mode'] === 'carp' ? lab_bring_up_vip($vip) : null;
	if ($device && ($reload_aliases || (lab_in_call() && !lab_is_modern()))) {
		foreach (config_get_path('virtualip/vip', []) as $alias) {
			if ($alias['mode'] === 'ipalias' && lab_parent_interface($alias['interface']) === $vip['interface']) {
				lab_count('alias_restarts');
				interface_vip_bring_down($alias);
				interface_ipalias_configure($alias);
			}
		}
	}
	return $device;
}

/* As on pfSense, the address goes whatever its mask, and stays if the entry's interface cannot be found. */
function interface_vip_bring_down($vip) {
	if (in_array($vip['mode'], ['ipalias', 'carp'], true) && get_real_interface($vip['interface'])) {
		foreach (lab_vip_holdings($vip) as $held) {
			mwexec("ip address delete $held");
		}
	}
}

/* Each with its prefix length. As on pfSense, no program is run for this. */
function lab_device_addresses($device) {
	$found = [];
	foreach (net_get_interfaces()[$device]['unicast'] ?? [] as $held) {
		if (isset($held['address'], $held['netmask'])) {
			$bits = array_sum(array_map(fn($byte) => substr_count(decbin($byte), '1'), unpack('C*', inet_pton($held['netmask']))));
			$found[] = "{$held['address']}/$bits";
		}
	}
	return $found;
}

/* Where the address is, on the entry's interface or as a CARP backup, in the words of `ip address`. */
function lab_vip_holdings($vip) {
	$holdings = [];
	$start = @inet_ntop(inet_pton($vip['subnet'])) . '/';
	foreach (array_unique(['lo', get_real_interface($vip['interface'])]) as $device) {
		foreach (lab_device_addresses($device) as $held) {
			if (lab_starts_with($held, $start)) {
				$holdings[] = "$held dev $device";
			}
		}
	}
	return $holdings;
}

function does_vip_exist($vip) {
	if (!$vip || !in_array($vip['mode'], ['ipalias', 'carp'], true) || !get_real_interface($vip['interface'])) {
		return false;
	}
	// Up to 2.7 the mask must match too.
	return (bool) preg_grep(lab_is_modern() ? '~/~' : "~/{$vip['subnet_bits']} ~", lab_vip_holdings($vip));
}

function set_single_sysctl($name, $value) {
	if ($name === 'net.inet.carp.allow') {
		file_put_contents(LAB_STATE . '/carp_enabled', $value);
	}
}

function enable_carp($enable = true) {
	if (!$enable || in_array('carp', array_column(config_get_path('virtualip/vip', []), 'mode'), true)) {
		set_single_sysctl('net.inet.carp.allow', $enable ? '1' : '0');
	}
}

function get_carp_status() {
	return @file_get_contents(LAB_STATE . '/carp_enabled') === '1';
}

function get_carp_interface_status($id) {
	$vip = get_configured_vip($id);
	return isset($vip['vhid']) && does_vip_exist($vip) ? lab_carp_state() : '';
}

/* Whether a package that follows this CARP VIP must stay down. */
function lab_is_standby($id) {
	return in_array(get_carp_interface_status((string) $id), ['BACKUP', 'INIT'], true);
}

/* Takes down those of the earlier VIPs that have left the config, and brings up the rest. */
function lab_apply_vips($earlier) {
	$current = config_get_path('virtualip/vip', []);
	foreach ($earlier as $vip) {
		if (!in_array($vip, $current)) {
			interface_vip_bring_down($vip);
		}
	}
	foreach ($current as $vip) {
		if (interface_carp_configure($vip)) {
			enable_carp();
		}
		interface_ipalias_configure($vip);
	}
}

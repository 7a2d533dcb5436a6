<?php
/* The firewall's host table, which both resolvers serve. */
require_once 'interfaces.inc';

function lab_host($address, $name, $domain) {
	$fqdn = (string) $name === '' ? $domain : "$name.$domain";
	return ['ipaddr' => $address, 'fqdn' => $fqdn, 'name' => $name, 'domain' => $domain];
}

function lab_own_hosts() {
	['hostname' => $name, 'domain' => $domain] = config_get_path('system');
	$hosts = [lab_host('127.0.0.1', 'localhost', $domain), lab_host('::1', 'localhost', $domain)];
	foreach (array_filter([get_interface_ip('lan'), get_interface_ipv6('lan')]) as $address) {
		$hosts[] = lab_host($address, $name, $domain);
	}
	return $hosts;
}

function lab_override_hosts($resolver) {
	$hosts = [];
	foreach (lab_list($resolver, 'hosts') as $override) {
		foreach ([$override, ...lab_list($override, 'aliases', 'item')] as $named) {
			foreach (explode(',', $override['ip'] ?? '') as $address) {
				$hosts[] = lab_host($address, $named['host'] ?? '', $named['domain'] ?? '');
			}
		}
	}
	return $hosts;
}

function lab_static_dhcp_hosts() {
	$hosts = [];
	foreach (['dhcpd' => 'ipaddr', 'dhcpdv6' => 'ipaddrv6'] as $section => $field) {
		foreach (config_get_path($section, []) as $server) {
			foreach (isset($server['enable']) ? lab_list($server, 'staticmap') : [] as $map) {
				if (!empty($map[$field]) && !empty($map['hostname'])) {
					$domain = ($map['domain'] ?? '') ?: ($server['domain'] ?? '') ?: config_get_path('system/domain');
					$hosts[] = lab_host($map[$field], $map['hostname'], $domain);
				}
			}
		}
	}
	return $hosts;
}

function system_hosts_entries($resolver) {
	$own = isset($resolver['disable_auto_added_host_entries']) ? [] : lab_own_hosts();
	if (!isset($resolver['enable'])) {
		return $own;
	}
	$sources = [isset($resolver['regdhcpstatic']) ? lab_static_dhcp_hosts() : [], lab_override_hosts($resolver)];
	return array_merge($own, ...(isset($resolver['dhcpfirst']) ? array_reverse($sources) : $sources));
}

function system_hosts_generate() {
	$text = '';
	foreach (system_hosts_entries(config_get_path(config_path_enabled('dnsmasq') ? 'dnsmasq' : 'unbound')) as $host) {
		$names = [$host['fqdn'], $host['name']];
		$text .= "{$host['ipaddr']}\t" . implode(' ', $host['name'] === 'localhost' ? array_reverse($names) : $names) . "\n";
	}
	if (file_put_contents('/etc/hosts', $text) === false) {
		return 1;
	}
	if (config_path_enabled('unbound')) {
		require_once 'unbound.inc';
		unbound_hosts_generate();
	}
	return 0;
}

/* No DHCP server runs here, so there is no lease watcher to restart. */
function system_dhcpleases_configure() {
}

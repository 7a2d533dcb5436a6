<?php
/* Full restarts of the resolvers. Neither checks its config first, nor whether the daemon came up. */
require_once 'system.inc';

function services_unbound_configure($restart_dhcp = true, $interface = '') {
	if (!config_path_enabled('unbound')) {
		lab_stop('unbound', SIGKILL);
		return 0;
	}
	require_once 'unbound.inc';
	lab_stop('unbound');
	lab_pause(1);
	$status = system_hosts_generate();
	sync_unbound_service();
	return $status;
}

function lab_dnsmasq_arguments() {
	$arguments = ['--no-resolv', '--all-servers', '--rebind-localhost-ok', '--stop-dns-rebind'];
	if (is_port(config_get_path('dnsmasq/port'))) {
		$arguments[] = '--port=' . config_get_path('dnsmasq/port');
	}
	foreach (array_filter(explode(',', config_get_path('dnsmasq/interface', ''))) as $interface) {
		foreach (array_filter([get_interface_ip($interface), get_interface_ipv6($interface)]) as $address) {
			$arguments[] = "--listen-address=$address";
		}
	}
	if (config_path_enabled('dnsmasq', 'strictbind')) {
		$arguments[] = '--bind-interfaces';
	}
	$defaults = ['dns-forward-max' => 5000, 'cache-size' => 10000, 'local-ttl' => 1];
	$custom = base64_decode(config_get_path('dnsmasq/custom_options', ''));
	foreach (preg_split('/\s+/', $custom, -1, PREG_SPLIT_NO_EMPTY) as $option) {
		$arguments[] = "--$option";
		unset($defaults[strtok($option, '=')]);
	}
	foreach ($defaults as $name => $value) {
		$arguments[] = "--$name=$value";
	}
	return [...$arguments, '--pid-file=/var/run/dnsmasq.pid', '--log-facility=/var/log/dnsmasq.log'];
}

function services_dnsmasq_configure($restart_dhcp = true) {
	lab_stop('dnsmasq');
	if (!config_path_enabled('dnsmasq')) {
		return 0;
	}
	lab_pause(1);
	$status = system_hosts_generate();
	if (!lab_fault('dnsmasq_start_fails')) {
		$arguments = implode(' ', array_map('escapeshellarg', lab_dnsmasq_arguments()));
		lab_background("/usr/local/sbin/dnsmasq -C /dev/null $arguments");
	}
	return $status;
}

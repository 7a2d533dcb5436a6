<?php
/* The HAProxy package: checking and applying the config that is in memory. */
require_once 'functions.inc';
require_once 'filter.inc';
require_once 'haproxy/haproxy_socketinfo.inc';
require_once 'haproxy/haproxy_render.inc';

function haproxy_version() {
	return preg_match('/version (\d+\.\d+\.\d+)/', shell_exec('/usr/local/sbin/haproxy -v'), $found) ? "$found[1]\n" : '';
}

function haproxy_is_running() {
	return is_process_running('haproxy');
}

function haproxy_writeconf($directory) {
	rmdir_recursive($directory);
	safe_mkdir($directory);
	safe_mkdir('/tmp/haproxy_chroot');
	// Older packages create the lists that they look for, in the config in memory.
	foreach (lab_is_modern() ? [] : ['ha_backends', 'ha_pools', 'email_mailers', 'dns_resolvers'] as $list) {
		config_set_path("installedpackages/haproxy/$list/item", config_get_path("installedpackages/haproxy/$list/item", []));
	}
	$renderer = new LabHaproxyRenderer(config_get_path('installedpackages/haproxy', []), $directory);
	file_put_contents("$directory/haproxy.cfg", $renderer->render());
}

function haproxy_check_and_run(&$messages, $reload) {
	haproxy_writeconf('/var/etc/haproxy_test');
	exec('/usr/local/sbin/haproxy -c -V -f /var/etc/haproxy_test/haproxy.cfg 2>&1', $output, $status);
	$messages = '';
	if ($status !== 0 || count($output) > 1) {
		$messages = 'The check of haproxy.cfg reported<br/>' . implode('<br/>', array_map('htmlspecialchars', $output));
	}
	$verdict = strstr((string) end($output), 'Configuration file is valid');
	if (!$verdict || !$reload) {
		return $verdict;
	}
	rmdir_recursive('/var/etc/haproxy_test');
	$started = haproxy_check_run(1) === 0;
	$messages = $GLOBALS['haproxy_run_message'] ?? null;
	$syncs = config_path_enabled('installedpackages/haproxy', 'enablesync') && config_get_path('hasync/synchronizetoip');
	if ($started && $syncs && !lab_is_modern()) {
		mwexec_bg('/usr/local/pkg/haproxy/haproxy_sync.sh');
	}
	return $started;
}

function haproxy_configure() {
	return haproxy_check_run(1);
}

/* The package watches CARP from cron, and saves the whole config when that job comes or goes. */
function lab_haproxy_adjust_cron($wanted) {
	$command = '/usr/local/etc/rc.d/haproxy.sh onecheck';
	$jobs = config_get_path('cron/item', []);
	$others = array_values(array_filter($jobs, fn($job) => ($job['command'] ?? '') !== $command));
	if ($wanted !== (count($others) < count($jobs))) {
		config_set_path('cron/item', $wanted ? [...$others, ['minute' => '*/2', 'who' => 'root', 'command' => $command]] : $others);
		write_config('HAProxy cron job changed');
	}
}

function lab_haproxy_may_run($settings) {
	if (!isset($settings['enable']) || !isset($settings['carpdev'])) {
		return isset($settings['enable']);
	}
	foreach (config_get_path('virtualip/vip', []) as $vip) {
		if ($vip['mode'] === 'carp' && $vip['subnet'] === $settings['carpdev']) {
			return get_carp_interface_status("_vip{$vip['uniqid']}") === 'MASTER';
		}
	}
	return false;
}

function lab_haproxy_start($settings) {
	$takeover = '';
	if (haproxy_is_running()) {
		$how = isset($settings['terminate_on_reload']) ? '-st' : '-sf';
		$takeover = "-x /tmp/haproxy.socket $how " . trim((string) @file_get_contents('/var/run/haproxy.pid'));
	}
	lab_count('haproxy_reloads');
	if (lab_fault('haproxy_start_fails')) {
		[$output, $status] = [['[ALERT] (1) : Starting frontend: cannot bind socket (Address already in use)'], 1];
	} else {
		$command = "/usr/local/sbin/haproxy -f /var/etc/haproxy/haproxy.cfg -p /var/run/haproxy.pid -D $takeover";
		exec("$command </dev/null 2>&1", $output, $status);
	}
	// The package never empties this.
	foreach ($output as $line) {
		$GLOBALS['haproxy_run_message'] = ($GLOBALS['haproxy_run_message'] ?? '') . '<br/>' . htmlspecialchars($line) . "\n";
	}
	return $status;
}

/* No check and no comparison: every call reloads. */
function haproxy_check_run($reload) {
	$lock = lock('haproxy', LOCK_EX);
	$settings = config_get_path('installedpackages/haproxy', []);
	if ($reload) {
		if (haproxy_is_running()) {
			file_put_contents('/tmp/haproxy_server_state', implode('', haproxy_socket_command('show servers state')));
		}
		haproxy_writeconf('/var/etc/haproxy');
		lab_haproxy_adjust_cron(isset($settings['carpdev']));
	}
	$status = 0;
	if (!lab_haproxy_may_run($settings)) {
		lab_stop('haproxy');
	} elseif ($reload || !haproxy_is_running()) {
		if (in_array('yes', array_column(lab_list($settings, 'ha_pools', 'item'), 'transparent_clientip'), true)) {
			filter_configure();
		}
		$status = lab_haproxy_start($settings);
	}
	unlock($lock);
	return $status;
}

/* Takes the HA peer's section, apart from the settings that belong to this node. Returns whether to reload. */
function lab_haproxy_adopt($section) {
	$own_keys = ['enablesync' => true, 'log-send-hostname' => true];
	[$old, $new] = [config_get_path('installedpackages/haproxy', []), array_diff_key($section, $own_keys)];
	// The newer package keeps each key that the peer lacks, and does nothing about a section that is the same.
	config_set_path('installedpackages/haproxy', lab_is_modern() ? array_replace($old, $new) : $new + array_intersect_key($old, $own_keys));
	return !lab_is_modern() || $new !== array_diff_key($old, $own_keys);
}

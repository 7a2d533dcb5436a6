<?php
/* haproxy.cfg: the global section and the frontends. In the config, frontends are "ha_backends" and backends "ha_pools". */
require_once 'haproxy/haproxy_backend.inc';
require_once 'haproxy/haproxy_certificates.inc';
require_once 'haproxy/haproxy_rules.inc';

class LabHaproxyRenderer {
	private $settings, $directory, $pools;
	private $forwarded_to = [];
	/* Only pools that an active frontend names are rendered, each in the mode of its first user. */
	private $used = [];

	public function __construct($settings, $directory) {
		[$this->settings, $this->directory] = [$settings, $directory];
		$this->pools = array_column(lab_list($settings, 'ha_pools', 'item'), null, 'name');
		foreach ($this->pools as $pool) {
			$this->forwarded_to += array_flip(array_column(lab_list($pool, 'ha_servers', 'item'), 'forwardto'));
		}
	}

	public function render() {
		$text = "# Written by the HAProxy package. Changes made here are lost.\n# Written on " . date('Y-m-d H:i') . "\n";
		$text .= $this->global_section() . $this->stats_section() . $this->resolvers_section();
		$frontends = lab_list($this->settings, 'ha_backends', 'item');
		$by_name = array_column($frontends, null, 'name');
		$groups = [];
		foreach ($frontends as $frontend) {
			if (($frontend['status'] ?? '') === 'active') {
				$is_secondary = ($frontend['secondary'] ?? '') === 'yes';
				$groups[$is_secondary ? $frontend['primary_frontend'] ?? '' : $frontend['name']][] = $frontend;
			}
		}
		foreach ($groups as $name => $members) {
			$text .= $this->frontend_section($by_name[$name] ?? ['name' => ''], $members);
		}
		$has_resolvers = (bool) lab_list($this->settings, 'dns_resolvers', 'item');
		foreach ($this->used as [$pool, $family, $type]) {
			$text .= (new LabHaproxyBackend($pool, $family, $type, $this->directory, $has_resolvers))->render();
		}
		return $text;
	}

	private function write_file($prefix, $name) {
		$files = array_column(lab_list($this->settings, 'files', 'item'), 'content', 'name');
		file_put_contents("$this->directory/$prefix$name", base64_decode($files[$name] ?? ''));
		return "$this->directory/$prefix$name";
	}

	private function global_section() {
		$value = fn($key, $default = '') => ($this->settings[$key] ?? '') ?: $default;
		$scripts = array_filter(lab_list($this->settings, 'files', 'item'), fn($file) => ($file['type'] ?? '') === 'luascript');
		$oldest_tls = ['modern' => 'TLSv1.3', 'intermediate' => 'TLSv1.2', 'old' => 'TLSv1.0'][$value('sslcompatibilitymode')] ?? null;
		return "global\n" . lab_lines([
			lab_option('maxconn', $value('maxconn')),
			$value('remotesyslog') ? "log {$value('remotesyslog')} {$value('logfacility', 'local0')} {$value('loglevel')}" : null,
			'stats socket /tmp/haproxy.socket level admin expose-fd listeners',
			in_array('yes', array_column($this->pools, 'transparent_clientip'), true) ? null : 'uid 80',
			'gid 80',
			"nbthread {$value('nbthread', 1)}",
			"hard-stop-after {$value('hard_stop_after', '15m')}",
			'chroot /tmp/haproxy_chroot',
			'daemon',
			lab_option('ssl-default-bind-options ssl-min-ver', $oldest_tls),
			lab_option('tune.ssl.default-dh-param', $value('ssldefaultdhparam')),
			lab_option('log-send-hostname', $value('log-send-hostname')),
			'server-state-file /tmp/haproxy_server_state',
			array_map(fn($script) => 'lua-load ' . $this->write_file('luascript_', $script['name']), $scripts),
			lab_haproxy_raw_lines($value('advanced')),
		], "\t");
	}

	private function stats_section() {
		if (empty($this->settings['localstatsport'])) {
			return '';
		}
		return "\nlisten HAProxyLocalStats\n" . lab_lines([
			"bind 127.0.0.1:{$this->settings['localstatsport']} name localstats",
			'mode http',
			'stats enable',
			'stats uri /haproxy/haproxy_stats.php?haproxystats=1',
			array_map(fn($side) => "timeout $side 5000", ['client', 'connect', 'server']),
		], "\t");
	}

	private function resolvers_section() {
		$lines = array_map(
			fn($row) => "nameserver {$row['name']} {$row['server']}:" . (($row['port'] ?? '') ?: 53),
			lab_list($this->settings, 'dns_resolvers', 'item')
		);
		return $lines ? "\nresolvers globalresolvers\n" . lab_lines($lines, "\t") : '';
	}

	/* An unknown or empty key gives "", which binds every address. A bad custom address gives no bind. */
	private function bind_addresses($row) {
		$key = $row['extaddr'] ?? 'custom';
		if ($key === 'custom') {
			$custom = $row['extaddr_custom'] ?? '';
			return array_filter(lab_haproxy_alias($custom) ?? [$custom], 'is_ipaddr');
		}
		$has_ipv6 = config_path_enabled('system', 'ipv6allow');
		$known = ['any_ipv4' => '0.0.0.0', 'localhost_ipv4' => '127.0.0.1'];
		$known += $has_ipv6 ? ['any_ipv6' => '::', 'localhost_ipv6' => '::1'] : [];
		foreach (config_get_path('interfaces', []) as $name => $interface) {
			if (isset($interface['enable'])) {
				$known += ["{$name}_ipv4" => get_interface_ip($name), "{$name}_ipv6" => $has_ipv6 ? get_interface_ipv6($name) : null];
			}
		}
		foreach (config_get_path('virtualip/vip', []) as $vip) {
			$is_ipv4 = is_ipaddrv4($vip['subnet']);
			if (in_array($vip['mode'], ['carp', 'ipalias'], true) && ($has_ipv6 || $is_ipv4)) {
				$known[$vip['subnet'] . ($is_ipv4 && $vip['mode'] === 'ipalias' ? '_ipv4' : '')] = $vip['subnet'];
			}
		}
		return [$known[$key] ?? ''];
	}

	/* Sorted, with neighbours joined into ranges such as 80-81. */
	private function bind_ports($written) {
		$ports = $ranges = [];
		foreach (lab_haproxy_alias($written) ?? array_filter(explode(',', $written)) as $word) {
			$ends = array_map(fn($end) => getservbyname($end, 'tcp') ?: (int) $end, explode(':', $word));
			$ports += array_flip(range($ends[0], end($ends)));
		}
		unset($ports[0]);
		ksort($ports);
		foreach (array_keys($ports) as $port) {
			$first = isset($ports[$port - 1]) ? $first : $port;
			$ranges[$first] = $first === $port ? $port : "$first-$port";
		}
		return $ranges;
	}

	/* Returns the bind lines, the address families in use, and whether TLS ends here. */
	private function binds($primary, $members) {
		$rows = lab_list($primary, 'a_extaddr', 'item');
		// A disabled primary still lends its binds to its secondaries, but not its TLS.
		$offloads = ($primary['status'] ?? '') === 'active' && in_array('yes', array_column($rows, 'extaddr_ssl'), true);
		$tls = $offloads ? lab_haproxy_tls_options($this->directory, $primary, $members) : null;
		$lines = $families = [];
		foreach ($rows as $row) {
			$options = [($row['extaddr_ssl'] ?? '') === 'yes' ? $tls : null, $primary['advanced_bind'] ?? '', $row['extaddr_advanced'] ?? ''];
			foreach ($this->bind_addresses($row) as $address) {
				$families[is_ipaddrv6($address) ? 'ipv6' : 'ipv4'] = true;
				foreach ($this->bind_ports($row['extaddr_port'] ?? '') as $port) {
					$lines[] = "bind\t\t\t$address:$port name $address:$port " . implode(' ', $options);
				}
			}
		}
		if (isset($this->forwarded_to[$primary['name']]) && $primary['name'] !== '') {
			$lines[] = lab_words(["bind /tmp/haproxy_chroot/{$primary['name']}.socket name unixsocket uid 80 accept-proxy", $tls]);
		}
		return [$lines, array_keys($families), $offloads];
	}

	private function option_lines($primary, $is_http) {
		$lines = [];
		foreach (['socket-stats', 'dontlognull', 'dontlog-normal', 'log-separate-errors', 'log-detailed'] as $flag) {
			$option = $flag === 'log-detailed' ? ($is_http ? 'httplog' : 'tcplog') : $flag;
			$lines[] = ($primary[$flag] ?? '') === 'yes' ? "option $option" : null;
		}
		$lines[] = $is_http && ($primary['httpclose'] ?? '') !== 'none' ? lab_option('option', $primary['httpclose'] ?? '') : null;
		if ($is_http && !empty($primary['forwardfor'])) {
			$lines[] = [
				'option forwardfor',
				'acl https ssl_fc',
				'http-request set-header X-Forwarded-Proto http if !https',
				'http-request set-header X-Forwarded-Proto https if https',
			];
		}
		$lines[] = lab_option('maxconn', $primary['max_connections'] ?? '');
		$lines[] = 'timeout client ' . (($primary['client_timeout'] ?? '') ?: 30000);
		foreach (lab_list($primary, 'a_errorfiles', 'item') as $page) {
			$lines[] = "errorfile {$page['errorcode']} " . $this->write_file('errorfile_', $page['errorfile']);
		}
		return $lines;
	}

	private function frontend_section($primary, $members) {
		$type = $primary['type'] ?? '';
		[$binds, $families, $offloads] = $this->binds($primary, $members);
		$acls = new LabHaproxyAcls($type, $this->directory);
		$rules = ['actions' => [], 'routes' => [], 'defaults' => []];
		foreach ($members as $member) {
			$generated = [];
			foreach ($offloads && $type === 'http' ? lab_haproxy_certificate_patterns($member) : [] as $pattern) {
				$generated = ["aclcrt_{$member['name']}"];
				$acls->add_line($generated[0], $acls->host_variable() . " -m reg -i $pattern");
			}
			foreach ($this->member_rules($member, $type, $families, $acls, $generated) as $place => $line) {
				$rules[$place][] = $line;
			}
		}
		return "\nfrontend {$primary['name']}" . (count($members) > 1 ? '-merged' : '') . "\n" . lab_lines([
			$binds,
			"mode\t\t\t" . ($type === 'http' ? 'http' : 'tcp'),
			'log global',
			$this->option_lines($primary, $type === 'http'),
			lab_haproxy_raw_lines($primary['advanced'] ?? ''),
			$acls->lines(),
			$rules,
		], "\t");
	}

	/* Yields each rule of one member, keyed by its place in the frontend. */
	private function member_rules($member, $type, $families, $acls, $generated) {
		$negated = $acls->add_rows(lab_list($member, 'ha_acls', 'item'));
		$actions = lab_list($member, 'a_actionitems', 'item');
		if (!empty($member['backend_serverpool'])) {
			$actions[] = ['action' => 'use_backend', 'use_backendbackend' => $member['backend_serverpool']];
		}
		$routes = array_filter($actions, fn($action) => ($action['action'] ?? '') === 'use_backend');
		// One transparent pool repeats every action of this member for each address family, and splits all its pools.
		$is_transparent = fn($route) => ($this->pools[$route['use_backendbackend'] ?? '']['transparent_clientip'] ?? '') === 'yes';
		$families = array_filter($routes, $is_transparent) ? $families : ['ipvANY'];
		sort($families);
		if (count($families) > 1) {
			$acls->add_line('src_is_ipv4', 'src 0.0.0.0/0');
		}
		foreach ($families as $family) {
			$selector = count($families) > 1 ? [$family === 'ipv4' ? 'src_is_ipv4' : '!src_is_ipv4'] : [];
			foreach ($actions as $place => $action) {
				$condition = lab_haproxy_condition($action, $negated, [...$generated, ...$selector]);
				if (isset($routes[$place])) {
					$pool = $action['use_backendbackend'] ?? '';
					if (isset($this->pools[$pool])) {
						$this->used["{$pool}_$family"] ??= [$this->pools[$pool], $family, $type];
					}
					$line = ($condition === '' ? 'default_backend' : 'use_backend') . " {$pool}_$family$condition";
					yield (empty($action['acl']) ? 'defaults' : 'routes') => $line;
				} elseif (($text = lab_haproxy_action($action)) !== null) {
					yield 'actions' => $text . ($condition ?: ' ');
				}
			}
		}
	}
}

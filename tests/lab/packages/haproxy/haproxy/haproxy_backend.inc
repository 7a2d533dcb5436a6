<?php
/* One pool as a backend section. */

const LAB_HAPROXY_ID_OFFSETS = ['ipvANY' => 0, 'ipv4' => 10000, 'ipv6' => 20000];

function lab_haproxy_raw_lines($encoded) {
	return empty($encoded) ? [] : preg_split('/\r?\n/', base64_decode($encoded));
}

class LabHaproxyBackend {
	private $pool, $family, $type, $directory, $has_resolvers;

	public function __construct($pool, $family, $type, $directory, $has_resolvers) {
		[$this->pool, $this->family, $this->type, $this->directory] = [$pool, $family, $type, $directory];
		$this->has_resolvers = $has_resolvers;
	}

	public function render() {
		$pool = $this->pool;
		$acls = new LabHaproxyAcls($this->type, $this->directory);
		$negated = $acls->add_rows(lab_list($pool, 'a_acl', 'item'));
		$actions = [];
		foreach (lab_list($pool, 'a_actionitems', 'item') as $action) {
			$text = lab_haproxy_action($action);
			$actions[] = $text === null ? null : $text . lab_haproxy_condition($action, $negated);
		}
		$checks_http = ($pool['check_type'] ?? '') === 'HTTP';
		return "\nbackend {$pool['name']}_$this->family\n" . lab_lines([
			"mode\t\t\t" . ($this->type === 'http' ? 'http' : 'tcp'),
			$this->id($pool),
			'log global',
			($pool['log-health-checks'] ?? '') === 'yes' ? 'option log-health-checks' : null,
			$checks_http ? lab_words([
				'http-check send meth ' . ($pool['httpcheck_method'] ?? ''),
				lab_option('uri', $pool['monitor_uri'] ?? ''),
				lab_option('ver', $pool['monitor_httpversion'] ?? ''),
			]) : null,
			lab_option("balance\t\t", $pool['balance'] ?? ''),
			'timeout connect ' . (($pool['connection_timeout'] ?? '') ?: 30000),
			'timeout server ' . (($pool['server_timeout'] ?? '') ?: 30000),
			"retries\t\t\t" . (is_numeric($pool['retries'] ?? '') ? $pool['retries'] : 3),
			"load-server-state-from-file\tglobal",
			$this->is_transparent() ? "source $this->family@ usesrc clientip" : null,
			$this->check_option(),
			lab_haproxy_raw_lines($pool['advanced_backend'] ?? ''),
			$acls->lines(),
			$actions,
			array_map([$this, 'server_lines'], lab_list($pool, 'ha_servers', 'item')),
		], "\t");
	}

	private function is_transparent() {
		return $this->family !== 'ipvANY' && ($this->pool['transparent_clientip'] ?? '') === 'yes';
	}

	private function id($entry) {
		return empty($entry['id']) ? null : 'id ' . ((int) $entry['id'] + LAB_HAPROXY_ID_OFFSETS[$this->family]);
	}

	private function check_option() {
		$user = $this->pool['monitor_username'] ?? '';
		$domain = $this->pool['monitor_domain'] ?? '';
		return lab_option('option', [
			'HTTP' => 'httpchk',
			'SSL' => 'ssl-hello-chk',
			'LDAP' => 'ldap-check',
			'MySQL' => "mysql-check user $user",
			'PostgreSQL' => "pgsql-check user $user",
			'Redis' => 'redis-check',
			'SMTP' => "smtpchk HELO $domain",
			'ESMTP' => "smtpchk EHLO $domain",
		][$this->pool['check_type'] ?? ''] ?? null);
	}

	/* Without global resolvers a host name is looked up now, and one with no answer leaves no server. */
	private function addresses($address) {
		if (is_ipaddr($address) || $this->has_resolvers) {
			$addresses = [$address];
		} else {
			$records = [...(@dns_get_record($address, DNS_A) ?: []), ...(@dns_get_record($address, DNS_AAAA) ?: [])];
			$addresses = [...array_column($records, 'ip'), ...array_column($records, 'ipv6')];
		}
		$unwanted = ['ipv4' => 6, 'ipv6' => 4][$this->family] ?? null;
		return array_values(array_filter($addresses, fn($each) => is_ipaddr($each) !== $unwanted));
	}

	private function server_lines($server) {
		if (($server['status'] ?? '') === 'inactive') {
			return [];
		}
		$name = $server['name'] ?? '';
		$options = $this->server_options($server);
		if (!empty($server['forwardto'])) {
			return lab_words(["server\t\t\t$name /{$server['forwardto']}.socket send-proxy-v2-ssl-cn", $this->id($server), $options]);
		}
		$port = empty($server['port']) ? '' : ":{$server['port']}";
		$addresses = $this->addresses($server['address'] ?? '');
		$lines = [];
		foreach ($addresses as $position => $address) {
			$lines[] = count($addresses) === 1
				? lab_words(["server\t\t\t$name $address$port", $this->id($server), $options]) . '  '
				: lab_words(["server\t\t\t{$name}_$position $address$port", $options]) . '  ';
		}
		return $lines;
	}

	private function server_options($server) {
		$is_set = fn($flag) => ($server[$flag] ?? '') === 'yes';
		return lab_words([
			$is_set('ssl') ? 'ssl' : null,
			$is_set('checkssl') ? 'check-ssl' : null,
			lab_option('cookie', $server['cookie'] ?? ''),
			($this->pool['check_type'] ?? '') === 'none' ? null : 'check inter ' . (($this->pool['checkinter'] ?? '') ?: 1000),
			in_array($server['status'] ?? '', ['backup', 'disabled'], true) ? $server['status'] : null,
			lab_option('weight', $server['weight'] ?? ''),
			lab_option('maxconn', $server['maxconn'] ?? ''),
			$is_set('ssl') || $is_set('checkssl') ? $this->tls_options($server, $is_set('sslserververify')) : null,
			$this->has_resolvers ? 'resolvers globalresolvers' : null,
			$this->has_resolvers && $this->family !== 'ipvANY' ? "resolve-prefer $this->family" : null,
			base64_decode($this->pool['advanced'] ?? ''),
			$server['advanced'] ?? '',
		]);
	}

	private function tls_options($server, $verifies) {
		$words = [];
		foreach ($verifies ? ['ca', 'crl'] : [] as $section) {
			// With no CA chosen, the file is empty.
			if (($refid = $server["ssl-server-$section"] ?? '') || $section === 'ca') {
				$words[] = "$section-file " . lab_haproxy_write_authorities("$this->directory/{$section}_$refid.pem", $section, [$refid]);
			}
		}
		$words[] = $verifies ? lab_option('verifyhost', $server['verifyhost'] ?? '') : 'verify none';
		if ($refid = $server['ssl-server-clientcert'] ?? '') {
			$words[] = 'crt ' . lab_haproxy_write_certificate("$this->directory/server_clientcert_$refid.pem", $refid);
		}
		return lab_words($words);
	}
}

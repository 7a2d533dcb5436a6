<?php
/* The text of HAProxy ACLs and actions. Nothing is escaped. */

const LAB_HAPROXY_MATCHES = [
	'matches' => 'str', 'starts_with' => 'beg', 'ends_with' => 'end', 'contains' => 'sub', 'regex' => 'reg', 'dir' => 'dir',
];

/* The entries of a firewall alias, or null if there is none of that name. As of the last alias_make_table(). */
function lab_haproxy_alias($name) {
	$alias = $GLOBALS['aliastable'][$name] ?? null;
	return $alias ? preg_split('/ /', $alias['address'] ?? '', -1, PREG_SPLIT_NO_EMPTY) : null;
}

/* Collects the ACL lines of one proxy, and the lines that they depend on. Identical lines are kept once. */
class LabHaproxyAcls {
	private $type, $directory;
	private $before = [];
	private $acls = [];
	private $after = [];

	public function __construct($type, $directory) {
		[$this->type, $this->directory] = [$type, $directory];
	}

	public function lines() {
		return array_keys($this->before + $this->acls + $this->after);
	}

	public function add_line($name, $text) {
		$this->acls["acl\t\t\t$name\t$text"] = true;
	}

	/* Returns the names that are negated. A row that does not suit the proxy's type is dropped without a word. */
	public function add_rows($rows) {
		$negated = [];
		foreach ($rows as $row) {
			$text = $this->text($row);
			if ($text !== null) {
				$this->add_line($row['name'] ?? '', $text);
			}
			if (($row['not'] ?? '') === 'yes') {
				$negated[$row['name']] = true;
			}
		}
		return $negated;
	}

	public function host_variable() {
		$this->after['http-request set-var(txn.txnhost) hdr(host)'] = true;
		return 'var(txn.txnhost)';
	}

	private function text($row) {
		$value = $row['value'] ?? '';
		$expression = $row['expression'] ?? '';
		if (preg_match('/^(host|path|ssl_sni)_(\w+)$/', $expression, $found) && isset(LAB_HAPROXY_MATCHES[$found[2]])) {
			$pattern = (($row['casesensitive'] ?? '') === 'yes' ? '' : '-i ') . $value;
			return $this->match_text($found[1], LAB_HAPROXY_MATCHES[$found[2]], $pattern);
		}
		switch ($expression) {
			case 'custom':
				return $value;
			case 'source_ip':
				return $this->source_text($value);
			case 'backendservercount':
				return "nbsrv({$row['backendservercountbackend']}_ipvANY) ge $value";
		}
		return null;
	}

	private function match_text($subject, $method, $pattern) {
		if ($this->type !== ($subject === 'ssl_sni' ? 'https' : 'http') || ($method === 'dir' && $subject !== 'path')) {
			return null;
		}
		if ($subject === 'host') {
			return $this->host_variable() . " -m $method $pattern";
		}
		if ($subject === 'path') {
			$this->after['http-request set-var(txn.txnpath) path'] = true;
			return "var(txn.txnpath) -m $method $pattern";
		}
		$this->before["tcp-request inspect-delay\t5s"] = true;
		$this->after['tcp-request content accept if { req.ssl_hello_type 1 }'] = true;
		return 'req.ssl_sni ' . ($method === 'str' ? '' : "-m $method ") . $pattern;
	}

	private function source_text($value) {
		$addresses = lab_haproxy_alias($value);
		if ($addresses === null) {
			return "src $value";
		}
		file_put_contents("$this->directory/ipalias_$value.lst", implode("\r\n", [...$addresses, '']));
		return "src -f $this->directory/ipalias_$value.lst";
	}
}

/* It is appended even to a custom action that has an "if" of its own. */
function lab_haproxy_condition($action, $negated, $generated = []) {
	$names = preg_split('/ /', $action['acl'] ?? '', -1, PREG_SPLIT_NO_EMPTY);
	$terms = [...array_map(fn($name) => isset($negated[$name]) ? "!$name" : $name, $names), ...$generated];
	return $terms ? '  if  ' . implode(' ', $terms) . ' ' : '';
}

/* Any action but use_backend, without its condition. An unknown one gives null. */
function lab_haproxy_action($action) {
	$kind = $action['action'] ?? '';
	$parameter = fn($name) => $action[$kind . $name] ?? '';
	$words = strtr($kind, '_', ' ');
	$with_header = ['http-request_set-header', 'http-request_add-header', 'http-response_set-header', 'http-response_add-header'];
	$bare = [
		'http-request_allow', 'http-request_tarpit', 'tcp-request_connection_accept', 'tcp-request_connection_reject',
		'tcp-request_content_accept', 'tcp-request_content_reject',
	];
	$lines = [
		'custom' => $parameter('customaction'),
		'use_server' => "use-server {$parameter('server')}",
		'http-request_redirect' => "$words {$parameter('rule')}",
		'http-request_deny' => lab_words([$words, lab_option('deny_status', $parameter('deny_status'))]),
		'http-request_set-path' => "$words {$parameter('fmt')}",
	];
	$lines += array_fill_keys($with_header, "$words {$parameter('name')} {$parameter('fmt')}");
	$lines += array_fill_keys(['http-request_del-header', 'http-response_del-header'], "$words {$parameter('name')}");
	return ($lines + array_fill_keys($bare, $words))[$kind] ?? null;
}

<?php
/* A stand-in for pf: the stored forwards, outbound NAT and rules as nftables. Like pf, it filters after it has translated. */
require_once 'interfaces.inc';

function lab_members($word) {
	if (preg_match('/^\d|:/', $word)) {
		return [$word];
	}
	$listed = preg_split('/ /', $GLOBALS['aliastable'][$word]['address'] ?? '', -1, PREG_SPLIT_NO_EMPTY);
	return array_merge(...array_map('lab_members', $listed));
}

function lab_interface_networks($word, $family) {
	$key = preg_replace('/ip$/', '', $word);
	$bits = $family === 'ip' ? 'subnet' : 'subnetv6';
	$interface = config_get_path("interfaces/$key");
	if (!$interface) {
		return null;
	}
	$address = $family === 'ip' ? get_interface_ip($key) : get_interface_ipv6($key);
	return $address ? [$key === $word ? "$address/" . ($interface[$bits] ?? 24) : $address] : [];
}

function lab_addresses($word, $family) {
	$all = lab_interface_networks($word, $family) ?? lab_members($word);
	return array_values(array_filter($all, fn($address) => lab_contains($address, ':') === ($family === 'ip6')));
}

/* False if no packet can match. */
function lab_match_address($side, $field, $family) {
	$word = $side['network'] ?? $side['address'] ?? 'any';
	$not = isset($side['not']) ? '!= ' : '';
	if ($word === 'any' || $word === '(self)') {
		return $word === 'any' ? '' : "fib $field type {$not}local";
	}
	$addresses = lab_addresses($word, $family);
	return $addresses ? "$family $field $not{ " . implode(', ', $addresses) . ' }' : ($not ? '' : false);
}

function lab_match($rule, $devices, $family, $ports) {
	$protocols = str_replace('/', ', ', $rule['protocol'] ?? 'any');
	$words = [
		$devices,
		'meta nfproto ' . ($family === 'ip' ? 'ipv4' : 'ipv6'),
		$protocols === 'any' ? '' : "meta l4proto { $protocols }",
		lab_match_address($rule['source'], 'saddr', $family),
		lab_match_address($rule['destination'], 'daddr', $family),
		$ports ? 'th dport { ' . strtr(implode(', ', lab_members($ports)), ':', '-') . ' }' : '',
	];
	return in_array(false, $words, true) ? null : lab_words($words);
}

function lab_families($rule) {
	return ['inet' => ['ip'], 'inet6' => ['ip6'], 'inet46' => ['ip', 'ip6']][($rule['ipprotocol'] ?? '') ?: 'inet'];
}

function lab_devices($keyword, $keys) {
	return "$keyword { " . implode(', ', array_unique(array_map('get_real_interface', $keys))) . ' }';
}

function lab_enabled_rules($path) {
	return array_filter(config_get_path($path, []), fn($rule) => !isset($rule['disabled']) && !isset($rule['floating']));
}

function lab_forward_lines() {
	$has_no_gateway = fn($interface) => !isset($interface['gateway']) && ($interface['ipaddr'] ?? '') !== 'dhcp';
	$inner = array_keys(array_filter(config_get_path('interfaces'), $has_no_gateway));
	foreach (lab_enabled_rules('nat/rule') as $rule) {
		[$family] = lab_families($rule);
		$keys = [$rule['interface'], ...(($rule['natreflection'] ?? '') === 'purenat' ? $inner : [])];
		$targets = lab_addresses($rule['target'], $family);
		$turns = implode(', ', array_map(fn($n, $target) => "$n : $target", array_keys($targets), $targets));
		$span = explode('-', $rule['destination']['port']);
		foreach ($targets ? range($span[0], end($span)) : [] as $offset => $port) {
			if ($match = lab_match($rule, lab_devices('iifname', $keys), $family, (string) $port)) {
				$count = count($targets);
				yield "$match dnat $family to numgen inc mod $count map { $turns } : " . ($rule['local-port'] + $offset);
			}
		}
	}
}

/* The fields are those of pfSense 2.7.1 and later. */
function lab_outbound_lines() {
	$is_used = in_array(config_get_path('nat/outbound/mode'), ['hybrid', 'advanced'], true);
	foreach ($is_used ? lab_enabled_rules('nat/outbound/rule') : [] as $rule) {
		[$family] = lab_families($rule);
		$match = lab_match($rule, lab_devices('oifname', [$rule['interface']]), $family, $rule['dstport'] ?? '');
		if ($match && isset($rule['destination']['network']) && ($address = lab_addresses($rule['target'], $family))) {
			yield "$match snat $family to $address[0]";
		}
	}
}

function lab_rule_lines() {
	yield 'ct state established,related accept';
	yield 'iifname lo accept';
	yield 'icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept';
	// The anti-lockout rule.
	yield 'iifname vtnet1 fib daddr type local tcp dport ' . config_get_path('system/webgui/port', 443) . ' accept';
	foreach (lab_enabled_rules('filter/rule') as $rule) {
		foreach (lab_families($rule) as $family) {
			$devices = lab_devices('iifname', [$rule['interface']]);
			if ($match = lab_match($rule, $devices, $family, $rule['destination']['port'] ?? '')) {
				yield "$match " . (($rule['type'] ?? 'pass') === 'pass' ? 'accept' : 'drop');
			}
		}
	}
	yield 'drop';
}

/* Returns the error, if any. As with pf, the rules are replaced at once and the states stay. */
function lab_load_nftables() {
	if (!file_exists(LAB_STATE . '/filter_started')) {
		return '';
	}
	$chain = fn($name, $head, $lines) => ["chain $name {", $head, iterator_to_array($lines, false), '}'];
	file_put_contents('/tmp/rules.debug', lab_lines([
		'flush ruleset',
		'table inet pf {',
		$chain('forwards', 'type nat hook prerouting priority -100', lab_forward_lines()),
		$chain('rules', 'type filter hook prerouting priority 0', lab_rule_lines()),
		$chain('outbound', 'type nat hook postrouting priority 100', lab_outbound_lines()),
		'}',
	]));
	exec('nft --file /tmp/rules.debug 2>&1', $said, $code);
	return $code ? implode(' ', $said) : '';
}

<?php
/* Prefix lists, route maps and BFD. */

function lab_frr_sorted($entries) {
	usort($entries, fn($a, $b) => strcmp($a['name'] ?? '', $b['name'] ?? '') ?: (int) ($a['seq'] ?? 0) <=> (int) ($b['seq'] ?? 0));
	return $entries;
}

/* "ip" or "ipv6" for each prefix list. One without a type is not rendered. */
function lab_frr_prefix_list_families() {
	$types = array_column(lab_frr_entries('frrglobalprefixes'), 'iptype', 'name');
	return array_filter(array_map(fn($type) => ['IPv4' => 'ip', 'IPv6' => 'ipv6'][$type] ?? null, $types));
}

function lab_frr_prefix_lists() {
	$lines = [];
	foreach (lab_frr_sorted(lab_frr_entries('frrglobalprefixes')) as $list) {
		// Each entry has its own type, so one name can serve both families.
		$family = ['IPv4' => 'ip', 'IPv6' => 'ipv6'][$list['iptype'] ?? ''] ?? null;
		if (!$family) {
			continue;
		}
		$head = "$family prefix-list {$list['name']}";
		foreach (lab_frr_sorted(lab_list($list, 'row')) as $row) {
			$lines[] = lab_words([
				$head,
				lab_option('seq', $row['seq'] ?? ''),
				$row['action'] ?? '',
				empty($row['any']) ? $row['source'] ?? '' : 'any',
				empty($row['ge']) || !empty($row['any']) ? null : "ge {$row['ge']}",
				empty($row['le']) || !empty($row['any']) ? null : "le {$row['le']}",
			]);
		}
		$lines[] = lab_option("$head description", substr($list['descr'] ?? '', 0, 80));
	}
	return [$lines, '!'];
}

function lab_frr_route_maps() {
	$families = lab_frr_prefix_list_families();
	$lines = [];
	foreach (lab_frr_sorted(lab_frr_entries('frrglobalroutemaps')) as $clause) {
		$list = $clause['prefix_match'] ?? '';
		// The package leaves a bare "match ip address", a syntax error, when acl_match is missing.
		$matches_acl = ($clause['acl_match'] ?? '') !== 'none' && (!empty($clause['acl_match']) || $list !== '');
		$lines[] = [
			"route-map {$clause['name']} {$clause['action']} {$clause['seq']}",
			lab_option(' description', $clause['descr'] ?? ''),
			$matches_acl ? ' match ip address ' . ($clause['acl_match'] ?? '') : null,
			isset($families[$list]) ? " match $families[$list] address prefix-list $list" : null,
			($clause['localpref_action'] ?? '') === 'set' ? " set local-preference {$clause['localpref_value']}" : null,
			'!',
		];
	}
	return $lines;
}

function lab_frr_bfd_timers($entry) {
	return [
		lab_option('  detect-multiplier', $entry['detectmultiplier'] ?? ''),
		lab_option('  receive-interval', $entry['receiveinterval'] ?? ''),
		lab_option('  transmit-interval', $entry['transmitinterval'] ?? ''),
		'  no shutdown',
	];
}

function lab_frr_bfd() {
	if (empty(lab_frr_settings('frrbfd')['enable'])) {
		return [];
	}
	$lines = ['bfd'];
	foreach (lab_frr_entries('frrbfdprofiles') as $profile) {
		$lines[] = [" profile {$profile['name']}", lab_frr_bfd_timers($profile), ' !'];
	}
	foreach (lab_frr_entries('frrbfdpeers') as $peer) {
		$lines[] = [
			" peer {$peer['peer']}" . (empty($peer['multihop']) ? '' : ' multihop'),
			lab_option('  profile', lab_frr_choice($peer, 'profile')) ?? lab_frr_bfd_timers($peer),
			' !',
		];
	}
	return [$lines, '!'];
}

<?php
/* The BGP block of frr.conf. The 2.7 profile renders as package 2.1.1, and the 2.8 profile as 2.1.2_2. */

if (lab_is_modern()) {
	/* Its presence is how a client can tell that listen ranges are supported. */
	function frr_bgp_listen_ranges_validate_input() {
	}
}

function frr_generate_config_bgp() {
	$GLOBALS['frr_integrated_config']['bgpd'] = lab_frr_bgp_text();
}

function lab_frr_bgp_text() {
	$bgp = lab_frr_settings('frrbgp');
	if (empty(lab_frr_settings('frr')['enable']) || empty($bgp['enable'])) {
		return '';
	}
	if ($raw = lab_frr_settings('frrglobalraw')['bgpd'] ?? '') {
		return str_replace("\r", '', base64_decode($raw)) . "\n";
	}
	$peers = array_filter(lab_frr_entries('frrbgpneighbors'), fn($entry) => is_ipaddr($entry['peer'] ?? '') || is_hostname($entry['peer'] ?? ''));
	$groups = array_flip(array_filter(array_column($peers, 'peer'), fn($peer) => !is_ipaddr($peer)));
	$ranges = lab_is_modern() ? lab_frr_entries('frrbgplistenranges') : [];
	return "router bgp {$bgp['asnum']}\n" . lab_lines([
		lab_frr_router_lines($bgp),
		array_map(fn($peer) => lab_frr_peer_lines($peer, $groups), $peers),
		array_map(
			fn($range) => isset($groups[$range['peergroup']]) ? "bgp listen range {$range['prefix']} peer-group {$range['peergroup']}" : null,
			$ranges
		),
		lab_frr_family_block(4, $bgp, $peers),
		lab_frr_family_block(6, $bgp, $peers),
	], ' ');
}

function lab_frr_router_lines($bgp) {
	$advanced = lab_frr_settings('frrbgpadvanced');
	$first_as = empty($advanced['enforcefirstas']) ? null : 'bgp enforce-first-as';
	if (lab_is_modern()) {
		$first_as = (($advanced['enforcefirstas'] ?? 'on') === '' ? 'no ' : '') . 'bgp enforce-first-as';
	}
	$has_timers = !empty($bgp['timers_keepalive']) && !empty($bgp['timers_holdtime']);
	return [
		empty($bgp['adjacencylog']) ? null : 'bgp log-neighbor-changes',
		lab_option('bgp router-id', ($bgp['routerid'] ?? '') ?: lab_frr_settings('frr')['routerid'] ?? ''),
		$has_timers ? "timers bgp {$bgp['timers_keepalive']} {$bgp['timers_holdtime']}" : null,
		empty($bgp['nodefipv4unicast']) ? null : 'no bgp default ipv4-unicast',
		(empty($advanced['networkimportcheck']) ? 'no ' : '') . 'bgp network import-check',
		empty($advanced['disableebgprequirepolicy']) ? null : 'no bgp ebgp-requires-policy',
		empty($advanced['bgpbestpathasmulti']) ? null : 'bgp bestpath as-path multipath-relax',
		// The router-wide command came with FRR 10.
		$first_as && lab_setting('frr_major_version') < 10 ? "! $first_as" : $first_as,
	];
}

function lab_frr_update_source($entry) {
	$source = $entry['updatesource'] ?? '';
	if (lab_contains($source, '|')) {
		$vips = array_map(fn($vip) => '_vip' . ($vip['uniqid'] ?? '') . "|{$vip['subnet']}", config_get_path('virtualip/vip', []));
		return in_array($source, $vips, true) ? explode('|', $source)[1] : null;
	}
	if (in_array($source, ['', 'default'], true)) {
		return null;
	}
	return ($entry['updatesource_type'] ?? '') === 'ipv6' ? get_interface_ipv6($source) : get_interface_ip($source);
}

function lab_frr_peer_lines($entry, $groups) {
	$value = fn($key) => $entry[$key] ?? '';
	$peer = $entry['peer'];
	$sets_password = $value('password_type') === 'frr' || lab_starts_with($value('password_type'), 'both');
	$restart_modes = ['restart' => 'graceful-restart', 'helper' => 'graceful-restart-helper', 'disable' => 'graceful-restart-disable'];
	$settings = array_filter([
		is_ipaddr($peer) ? null : 'peer-group',
		is_ipaddr($peer) && isset($groups[$value('peergroup')]) ? "peer-group {$value('peergroup')}" : null,
		lab_option('remote-as', $value('asnum')),
		lab_option('description', substr($value('descr'), 0, 80)),
		$value('shutdown') ? 'shutdown' : null,
		$restart_modes[$value('grmode')] ?? null,
		lab_option('update-source', lab_frr_update_source($entry)),
		$sets_password ? lab_option('password', $value('password')) : null,
		$value('timers_keepalive') ? lab_words(['timers', $value('timers_keepalive'), $value('timers_holdtime') ?: '']) : null,
		$value('timers_connect') ? "timers connect {$value('timers_connect')}" : null,
		$value('passive') ? 'passive' : null,
	]);
	$lines = array_map(fn($setting) => "neighbor $peer $setting", $settings);
	if ($value('bfdenable')) {
		$lines[] = 'neighbor ' . (in_array($value('bfd_peer'), ['', 'default'], true) ? $peer : $value('bfd_peer')) . ' bfd';
	}
	if ($value('ebgpmultihop') !== '') {
		$lines[] = lab_words(["neighbor $peer ebgp-multihop", $value('ebgpmultihop') ?: '']);
	}
	return $lines;
}

/* A filter that does not exist is dropped without a word. */
function lab_frr_peer_family_lines($entry, $filters) {
	$value = fn($key) => $entry[$key] ?? '';
	$head = "neighbor {$entry['peer']}";
	$lines = [
		['' => '', 'disabled' => "no $head send-community", 'enabled' => "$head send-community"][$value('sendcommunity')]
			?? "$head send-community {$value('sendcommunity')}",
		$value('maximumprefix_num') ? "$head maximum-prefix {$value('maximumprefix_num')}" : null,
		['enabled' => "$head next-hop-self", 'force' => "$head next-hop-self force"][$value('nexthopself')] ?? null,
		$value('softreconfigurationinbound') ? "$head soft-reconfiguration inbound" : null,
	];
	foreach (['prefixfilter' => 'prefix-list', 'routemap' => 'route-map'] as $field => $kind) {
		foreach (['in', 'out'] as $direction) {
			$name = $value("{$field}_$direction");
			$lines[] = isset($filters[$kind][$name]) ? "$head $kind $name $direction" : null;
		}
	}
	return $lines;
}

function lab_frr_family_block($family, $bgp, $peers) {
	$opening = $per_peer = [];
	foreach (array_column(lab_list($bgp, 'row'), 'distributeroutevalue') as $network) {
		$opening[] = is_ipaddr(strtok($network, '/')) === $family ? "network $network" : null;
	}
	$connected = ($bgp['redistributeconnected'] ?? '') ?: 'no';
	if (in_array($connected, ['yes', "ipv$family"], true)) {
		$opening[] = 'redistribute connected';
	} elseif (!in_array($connected, ['no', 'ipv4', 'ipv6'], true)) {
		$opening[] = "redistribute connected route-map $connected";
	}
	$filters = [
		'prefix-list' => array_column(lab_frr_entries('frrglobalprefixes'), 'name', 'name'),
		'route-map' => array_column(lab_frr_entries('frrglobalroutemaps'), 'name', 'name'),
	];
	foreach ($peers as $entry) {
		$own_family = is_ipaddr($entry['peer']) ?: (($entry['updatesource_type'] ?? '') === 'ipv6' ? 6 : 4);
		$belongs = $own_family === $family || !empty($entry['bothaf']);
		// The older package never activates a group, and writes a group's lines into both families.
		$is_old_group = !is_ipaddr($entry['peer']) && !lab_is_modern();
		$opening[] = $belongs && !$is_old_group ? "neighbor {$entry['peer']} activate" : null;
		$per_peer[] = $belongs || $is_old_group ? lab_frr_peer_family_lines($entry, $filters) : null;
	}
	if (!array_filter($opening)) {
		return [];
	}
	$body = explode("\n", rtrim(lab_lines([$opening, $per_peer], ' ')));
	return ['!', "address-family ipv$family unicast", $body, 'exit-address-family'];
}

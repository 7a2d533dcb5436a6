<?php
/* Sends this node's config to its HA peer. The argument is "core", or "haproxy" for the older package's own sync. */
require_once 'config.inc';
require_once 'hasync.inc';
require_once 'xmlrpc_codec.inc';

/* A failure shows only as a notice. */
function call_peer($method, ...$parameters) {
	$sync = config_get_path('hasync');
	$encoded = implode('', array_map(fn($value) => '<param>' . lab_xmlrpc_encode($value) . '</param>', $parameters));
	$login = base64_encode((($sync['username'] ?? '') ?: 'admin') . ':' . ($sync['password'] ?? ''));
	$port = config_get_path('system/webgui/port', 443);
	$reply = @file_get_contents("https://{$sync['synchronizetoip']}:$port/xmlrpc.php", false, stream_context_create([
		'ssl' => ['verify_peer' => false, 'verify_peer_name' => false],
		'http' => [
			'method' => 'POST',
			'header' => ["Authorization: Basic $login", 'Content-Type: text/xml'],
			'content' => "<methodCall><methodName>pfsense.$method</methodName><params>$encoded</params></methodCall>",
		],
	]));
	$document = @simplexml_load_string((string) $reply);
	if (!isset($document->params)) {
		file_notice('sync_settings', "HA sync failed at $method");
		exit(1);
	}
	return lab_xmlrpc_decode($document->params->param->value);
}

$haproxy = config_get_path('installedpackages/haproxy', []);
if ($argv[1] === 'haproxy') {
	$section = base64_encode(json_encode($haproxy));
	call_peer('exec_php', "if (lab_package('haproxy')) {
		lab_haproxy_adopt(json_decode(base64_decode('$section'), true));
		write_config('HAProxy settings received from the HA peer');
		haproxy_configure();
	}");
	exit;
}

$sections = lab_sections_to_sync();
if (lab_is_modern() && isset($haproxy['enablesync']) && lab_package('haproxy')) {
	$sections['installedpackages'] = ['haproxy' => $haproxy];
}
if (!$sections) {
	exit;
}
if (call_peer('host_firmware_version', 1, 900)['config_version'] !== config_get_path('version')) {
	file_notice('sync_settings', 'HA sync skipped: the peer has another config version');
	exit(1);
}
call_peer('restore_config_section', $sections, 900);

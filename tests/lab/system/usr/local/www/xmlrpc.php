<?php
/* One XML-RPC call. Standard input holds a line of JSON from the web server, then the request body. */

// The config is loaded here, before the lock is taken, so a call that had to queue holds a stale copy.
require_once 'config.inc';
require_once 'functions.inc';
require_once 'filter.inc';
require_once 'hasync.inc';
require_once 'xmlrpc_codec.inc';

class LabXmlrpcFault extends Exception {
}

class pfsense_xmlrpc_server {
	const PARAMETERS = [
		'host_firmware_version' => [null, null],
		'exec_php' => ['string'],
		'exec_shell' => ['string'],
		'backup_config_section' => ['array'],
		'restore_config_section' => ['array', null],
		'merge_installedpackages_section' => ['array', null],
	];

	public function host_firmware_version() {
		$version = ['version' => g_get('product_version')];
		return [
			'firmware' => $version, 'kernel' => $version, 'base' => $version,
			'platform' => 'pfSense', 'config_version' => config_get_path('version'),
		];
	}

	public function exec_php($code) {
		eval($code);
		lab_strike_pending_faults();
		return empty($toreturn) ? true : $toreturn;
	}

	public function exec_shell($command) {
		mwexec($command);
		return true;
	}

	public function backup_config_section($names) {
		return array_intersect_key($GLOBALS['config'], array_flip($names));
	}

	public function restore_config_section($sections) {
		if (!$this->is_sync_loop()) {
			lab_receive_sections($sections);
		}
		return true;
	}

	public function merge_installedpackages_section($sections) {
		if (!$this->is_sync_loop()) {
			config_set_path('installedpackages', array_replace(config_get_path('installedpackages', []), $sections));
			write_config('Package sections received over XML-RPC');
		}
		return true;
	}

	private function is_sync_loop() {
		return $_SERVER['REMOTE_ADDR'] === config_get_path('hasync/synchronizetoip');
	}
}

function lab_authenticate($username, $password) {
	$account = json_decode(file_get_contents(LAB_STATE . '/accounts.json'), true)[$username] ?? null;
	if (!$account || $password === '' || $account['password'] !== $password) {
		lab_count('failed_logins');
		throw new LabXmlrpcFault('Authentication failed: Invalid username or password', -1);
	}
	if (!$account['privileged']) {
		if (lab_is_modern()) {
			lab_count('failed_logins');
		}
		throw new LabXmlrpcFault('Authentication failed: not enough privileges', -2);
	}
}

function lab_dispatch($caller, $body) {
	$request = @simplexml_load_string($body);
	if (!isset($request->methodName)) {
		throw new LabXmlrpcFault('The request is not an XML-RPC call', 0);
	}
	$method = preg_match('/^pfsense\.(\w+)$/', (string) $request->methodName, $found) ? $found[1] : '';
	$types = pfsense_xmlrpc_server::PARAMETERS[$method] ?? null;
	if (!$types) {
		throw new LabXmlrpcFault('No such method', -32601);
	}
	$parameters = [];
	foreach ($request->params->param ?? [] as $parameter) {
		$parameters[] = lab_xmlrpc_decode($parameter->value);
	}
	foreach ($types as $position => $type) {
		if (!isset($parameters[$position]) || ($type && gettype($parameters[$position]) !== $type)) {
			throw new LabXmlrpcFault('Invalid parameters', -32602);
		}
	}
	lab_authenticate($caller['username'], $caller['password']);
	return (new pfsense_xmlrpc_server())->$method(...$parameters);
}

function lab_answer($caller, $body) {
	try {
		return '<params><param>' . lab_xmlrpc_encode(lab_dispatch($caller, $body)) . '</param></params>';
	} catch (LabXmlrpcFault $fault) {
		[$code, $text] = [$fault->getCode(), $fault->getMessage()];
	} catch (Exception $error) {
		$detail = "Unhandled Exception: {$error->getMessage()}\n{$error->getTraceAsString()}";
		[$code, $text] = [1, ini_get('display_errors') ? $detail : 'Unhandled PHP Exception'];
	}
	return '<fault>' . lab_xmlrpc_encode(['faultCode' => $code, 'faultString' => $text]) . '</fault>';
}

function lab_report_fatal_error() {
	$error = error_get_last();
	if ($error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR)) {
		$line = "PHP ERROR: Type: {$error['type']}, File: {$error['file']}, Line: {$error['line']}, Message: {$error['message']}";
		echo lab_is_modern() ? '<pre>' . htmlentities($line) . '</pre>' : $line;
		file_notice('phperror', $line);
	}
}

function lab_serve() {
	$caller = json_decode(fgets(STDIN), true);
	define('LAB_CALL', $caller['id']);
	$_SERVER['REMOTE_ADDR'] = $caller['address'];
	register_shutdown_function('lab_report_fatal_error');
	if (lab_fault('html_reply')) {
		echo "<!DOCTYPE html>\n<html><head><title>Sign in</title></head><body><form method=\"post\"><br></form></body></html>\n";
		return;
	}
	// Only a normal return unlocks. After a crash, a daemon that inherited the descriptor keeps the lock.
	$GLOBALS['xmlrpclockkey'] = lock('xmlrpc', LOCK_EX);
	$GLOBALS['lab_pending'] = ['fatal_error' => lab_fault('fatal_error'), 'stray_output' => lab_fault('stray_output')];
	$answer = lab_answer($caller, stream_get_contents(STDIN));
	echo "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<methodResponse>", $answer, "</methodResponse>\n";
	unlock($GLOBALS['xmlrpclockkey']);
}

lab_serve();

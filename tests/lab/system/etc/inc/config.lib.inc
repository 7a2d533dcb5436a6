<?php
/* Reading, addressing and saving the config. */
require_once 'xmlparse.inc';

function lab_read_config($use_cache) {
	lab_strike_pending_faults();
	$tree = $use_cache ? @unserialize((string) @file_get_contents('/tmp/config.cache')) : false;
	if (!is_array($tree)) {
		$tree = parse_xml_config('/conf/config.xml', 'pfsense');
		if (is_array($tree)) {
			lab_replace_file('/tmp/config.cache', serialize($tree));
		}
	}
	return $tree;
}

function lab_replace_file($path, $text) {
	$scratch = "$path." . getmypid();
	return file_put_contents($scratch, $text) !== false && rename($scratch, $path);
}

if (lab_is_modern()) {
	function config_read_file(bool $use_backup = false, bool $use_cache = true) {
		$tree = lab_read_config($use_cache);
		if (is_array($tree)) {
			$GLOBALS['config'] = $tree;
		}
		return is_array($tree);
	}
} else {
	function parse_config($parse = false) {
		$lock = lock('config');
		$tree = lab_read_config(!$parse);
		unlock($lock);
		return $tree;
	}
}

function lab_path_keys($path) {
	return preg_split('~/~', $path, -1, PREG_SPLIT_NO_EMPTY);
}

function config_get_path(string $path, $default = null) {
	$node = $GLOBALS['config'];
	foreach (lab_path_keys($path) as $key) {
		if (!is_array($node) || !array_key_exists($key, $node)) {
			return $default;
		}
		$node = $node[$key];
	}
	return $node === '' && $default !== null ? $default : $node;
}

function config_set_path(string $path, $value, $default = null) {
	if ($path === '' && !lab_is_modern()) {
		// pfSense 2.7 loops forever here. Ending the call is as fatal, and does not hang the tests.
		lab_die();
	}
	$node = &$GLOBALS['config'];
	$keys = lab_path_keys($path);
	$append = lab_is_modern() && lab_ends_with($path, '/');
	foreach ($append ? [...$keys, null] : $keys as $key) {
		if (!is_array($node)) {
			if (!empty($node)) {
				return $default;
			}
			$node = [];
		}
		if ($key === null) {
			$node = &$node[];
		} else {
			$node = &$node[$key];
		}
	}
	return $node = $value;
}

function config_del_path(string $path, $default = null) {
	$keys = lab_path_keys($path);
	$last = array_pop($keys);
	$node = &$GLOBALS['config'];
	foreach ($keys as $key) {
		if (!is_array($node[$key] ?? null)) {
			return $default;
		}
		$node = &$node[$key];
	}
	$removed = $node[$last] ?? $default;
	unset($node[$last]);
	return $removed;
}

function config_path_enabled(string $path, $key = 'enable') {
	$node = config_get_path($path);
	return is_array($node) && isset($node[$key]);
}

/* Returns the backup's path. Two revisions of the same second share one file. */
function lab_back_up_config() {
	$backup = '/cf/conf/backup/config-' . config_get_path('revision/time', '0') . '.xml';
	copy('/conf/config.xml', $backup);
	$all = glob('/cf/conf/backup/config-*.xml');
	natsort($all);
	array_map('unlink', array_slice($all, 0, -max(1, (int) config_get_path('system/backupcount', 30))));
	return $backup;
}

function lab_strike_after_write() {
	foreach (['gateway_timeout' => 'timeout', 'cut_after_write' => 'cut'] as $fault => $how) {
		if (lab_fault($fault)) {
			lab_interrupt_client($how);
		}
	}
	if (lab_fault('die_after_write')) {
		lab_die();
	}
}

function write_config($desc = 'Unknown', $backup = true, $write_config_only = false) {
	global $config;
	if (lab_fault('cut_before_write')) {
		lab_interrupt_client('cut');
		lab_die();
	}
	if ($backup) {
		lab_back_up_config();
	}
	$author = '(system)' . (isset($_SERVER['REMOTE_ADDR']) ? "@{$_SERVER['REMOTE_ADDR']}" : '');
	$desc = str_replace('-NoReMoTeBaCkUp', '', $desc);
	$config['revision'] = ['time' => time(), 'description' => "$author: $desc", 'username' => $author];

	$lock = lock('config', LOCK_EX);
	$text = dump_xml_config($config, 'pfsense') . (lab_fault('write_rolls_back') ? '<' : '');
	if (lab_fault('write_fails') || !lab_replace_file('/cf/conf/config.xml', $text)) {
		unlock($lock);
		file_notice('config.xml', 'The config could not be saved.');
		return -1;
	}
	lab_count('writes');
	try {
		$saved = lab_read_config(false);
	} catch (Exception $error) {
		$saved = -1;
	}
	if (!is_array($saved)) {
		rename('/cf/conf/config.xml', '/cf/conf/config.xml.bad');
		$backups = glob('/cf/conf/backup/config-*.xml');
		natsort($backups);
		copy(end($backups), '/cf/conf/config.xml');
		file_notice('config.xml', 'The new config does not parse, so the last backup is back in place.');
		$saved = lab_read_config(false);
	}
	$config = $saved;
	unlock($lock);

	if (!$write_config_only) {
		carp_sync_client();
	}
	lab_strike_after_write();
	return $config;
}

function carp_sync_client() {
	if (config_get_path('hasync/synchronizetoip')) {
		lab_request_sync('core');
	}
}

function lab_request_sync($part) {
	lab_background("flock /tmp/sync.lock /usr/local/bin/php /usr/local/lab/synchronize.php $part");
}

<?php
/* Locks, processes, dirty flags and address tests. */
require_once 'globals.inc';

/* The file is opened afresh each time, so a process can block itself, and its children inherit the descriptor. */
function lock($name, $operation = LOCK_SH) {
	$handle = fopen("/tmp/$name.lock", 'w');
	flock($handle, $operation);
	return $handle;
}

function try_lock($name, $seconds = 5) {
	$handle = fopen("/tmp/$name.lock", 'w');
	for ($waited = 0; !flock($handle, LOCK_EX | LOCK_NB); $waited++) {
		if ($waited >= $seconds) {
			return null;
		}
		sleep(1);
	}
	return $handle;
}

function unlock($handle) {
	if (is_resource($handle)) {
		flock($handle, LOCK_UN);
		fclose($handle);
	}
}

function log_error($message) {
	file_put_contents('/var/log/system.log', rtrim($message) . "\n", FILE_APPEND);
}

function file_notice($id, $notice) {
	log_error("Notice ($id): $notice");
}

function mwexec($command, $quiet = false) {
	exec("($command) </dev/null >>/var/log/commands.log 2>&1", $output, $status);
	return $status;
}

function mwexec_bg($command) {
	lab_background($command);
}

function isvalidpid($file) {
	$pid = (int) @file_get_contents($file);
	return $pid > 0 && posix_kill($pid, 0);
}

function sigkillbypid($file, $signal, $seconds = 0) {
	if (!isvalidpid($file)) {
		return 0;
	}
	$sent = posix_kill((int) file_get_contents($file), is_numeric($signal) ? (int) $signal : constant("SIG$signal"));
	lab_wait(fn() => !isvalidpid($file), $seconds);
	return $sent ? 0 : 1;
}

function is_process_running($name) {
	return (bool) lab_pids($name);
}

function is_subsystem_dirty($name = '') {
	return $name !== '' && file_exists("/var/run/$name.dirty");
}

function mark_subsystem_dirty($name = '') {
	touch("/var/run/$name.dirty");
}

function clear_subsystem_dirty($name = '') {
	@unlink("/var/run/$name.dirty");
}

function platform_booting() {
	return file_exists('/var/run/booting');
}

function safe_mkdir($path, $mode = 0755) {
	return is_dir($path) || @mkdir($path, $mode, true);
}

function unlink_if_exists($pattern) {
	return (bool) array_map('unlink', glob($pattern));
}

function rmdir_recursive($path) {
	if (!is_dir($path) || is_link($path)) {
		return @unlink($path);
	}
	foreach (array_diff(scandir($path), ['.', '..']) as $name) {
		rmdir_recursive("$path/$name");
	}
	return rmdir($path);
}

function is_ipaddrv4($text) {
	return is_string($text) && filter_var($text, FILTER_VALIDATE_IP, FILTER_FLAG_IPV4) !== false;
}

function is_ipaddrv6($text) {
	return is_string($text) && filter_var($text, FILTER_VALIDATE_IP, FILTER_FLAG_IPV6) !== false;
}

function is_ipaddr($text) {
	return is_ipaddrv4($text) ? 4 : (is_ipaddrv6($text) ? 6 : false);
}

function is_port($text) {
	return ctype_digit((string) $text) && $text >= 1 && $text <= 65535;
}

function is_hostname($text) {
	$label = '[a-z0-9_]([a-z0-9_-]*[a-z0-9_])?';
	return is_string($text) && preg_match("/^$label(\\.$label)*\\.?$/iD", $text) === 1;
}

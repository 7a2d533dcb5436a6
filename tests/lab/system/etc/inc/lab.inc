<?php
/* What the lab adds to the firewall: counters, injected faults and background jobs. pfSense has none of these names. */

const LAB_STATE = '/var/lab';

/* The stand-in runs under PHP 7.4 too. Under PHP's own names, these would hide an agent that needs PHP 8. */
function lab_contains($text, $part) {
	return $part === '' || strpos((string) $text, $part) !== false;
}

function lab_starts_with($text, $start) {
	return strncmp((string) $text, $start, strlen($start)) === 0;
}

function lab_ends_with($text, $end) {
	return $end === '' || substr((string) $text, -strlen($end)) === $end;
}

foreach (['SIGHUP' => 1, 'SIGINT' => 2, 'SIGKILL' => 9, 'SIGUSR1' => 10, 'SIGTERM' => 15] as $lab_signal => $lab_number) {
	defined($lab_signal) || define($lab_signal, $lab_number);
}

function lab_setting($name) {
	static $settings;
	$settings ??= json_decode(file_get_contents(LAB_STATE . '/settings.json'), true);
	return $settings[$name];
}

function lab_is_modern() {
	return lab_setting('profile') !== '2.7';
}

/* False while a test sets the scene: that meets no faults and skips pfSense's fixed pauses. */
function lab_in_call() {
	return defined('LAB_CALL');
}

function lab_pause($seconds) {
	if (lab_in_call()) {
		sleep($seconds);
	}
}

function lab_wait($condition, $seconds) {
	$deadline = microtime(true) + $seconds;
	while (!$condition() && microtime(true) < $deadline) {
		usleep(5000);
	}
}

function lab_count($event) {
	file_put_contents(LAB_STATE . '/events', "$event\n", FILE_APPEND);
}

/* Uses up one occasion of a fault. Its file holds a character for each: "." lets it pass and "x" strikes. */
function lab_fault($name) {
	$path = LAB_STATE . "/faults/$name";
	if (!lab_in_call() || !file_exists($path)) {
		return false;
	}
	$file = fopen($path, 'r+');
	flock($file, LOCK_EX);
	$plan = stream_get_contents($file);
	ftruncate($file, 0);
	rewind($file);
	fwrite($file, substr($plan, 1));
	fclose($file);
	return lab_starts_with($plan, 'x');
}

/* Has the web server answer the client now, and stays busy long enough for the client to see that first. */
function lab_interrupt_client($how) {
	touch(LAB_STATE . '/calls/' . LAB_CALL . ".$how");
	usleep(300000);
}

function lab_die() {
	posix_kill(getmypid(), SIGKILL);
}

/* Faults that were drawn when the call began strike inside the client's code, at its first config read. */
function lab_strike_pending_faults() {
	if (!empty($GLOBALS['lab_pending']['stray_output'])) {
		echo "Syncing packages...done.\n";
	}
	if (!empty($GLOBALS['lab_pending']['fatal_error'])) {
		$GLOBALS['lab_pending'] = [];
		$GLOBALS['lab_ballast'] = str_repeat('x', 1 << 30);
	}
}

/* Runs a shell command in the background. A marker file lets tests wait for its end. */
function lab_background($command) {
	$marker = tempnam(LAB_STATE . '/jobs', 'job');
	exec("(($command); rm $marker) </dev/null >>/var/log/background.log 2>&1 &");
}

/* The entries of a list that may be missing or "". */
function lab_list($parent, ...$keys) {
	foreach ($keys as $key) {
		$parent = is_array($parent) ? ($parent[$key] ?? null) : null;
	}
	return is_array($parent) ? $parent : [];
}

/* "KEYWORD VALUE", or nothing when the value is unset. */
function lab_option($keyword, $value) {
	return ($value ?? '') === '' ? null : "$keyword $value";
}

function lab_words($words) {
	return implode(' ', array_filter($words, fn($word) => (string) $word !== ''));
}

/* Joins nested lists of lines, leaving out null and false. */
function lab_lines($lines, $indent = '') {
	$text = '';
	array_walk_recursive($lines, function ($line) use (&$text, $indent) {
		if (is_string($line)) {
			$text .= "$indent$line\n";
		}
	});
	return $text;
}

function lab_pids($name) {
	$pids = [];
	foreach (glob('/proc/[0-9]*/stat') as $path) {
		if (preg_match('/^(\d+) \((.*)\) [^ZX]/', (string) @file_get_contents($path), $found) && $found[2] === $name) {
			$pids[] = (int) $found[1];
		}
	}
	return $pids;
}

/* Stops a daemon. The firewall has a PID namespace of its own, so no other process can have that name. */
function lab_stop($name, $signal = SIGTERM) {
	foreach (lab_pids($name) as $pid) {
		posix_kill($pid, $signal);
	}
	lab_wait(fn() => !lab_pids($name), 30);
}

/* Loads a package's code, if it is installed. */
function lab_package($name) {
	$path = '/usr/local/pkg/' . ($name === 'haproxy' ? 'haproxy/haproxy.inc' : "$name.inc");
	return file_exists($path) && (require_once $path);
}

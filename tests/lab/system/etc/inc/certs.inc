<?php
/* Certificates by reference. */
require_once 'config.lib.inc';

/* Returns the position and the entry, or two nulls. */
function lab_find_reference($section, $refid) {
	foreach (config_get_path($section, []) as $index => $entry) {
		if (($entry['refid'] ?? null) === $refid) {
			return ['idx' => $index, 'item' => $entry];
		}
	}
	return ['idx' => null, 'item' => null];
}

function lookup_cert($refid) {
	$found = lab_find_reference('cert', $refid);
	return lab_is_modern() ? $found : ($found['item'] ?? false);
}

function lookup_ca($refid) {
	$found = lab_find_reference('ca', $refid);
	return lab_is_modern() ? $found : ($found['item'] ?? false);
}

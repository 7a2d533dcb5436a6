<?php
require_once 'lab.inc';

$GLOBALS['g'] = [
	'tmp_path' => '/tmp',
	'etc_path' => '/etc',
	'varrun_path' => '/var/run',
	'varetc_path' => '/var/etc',
	'vardb_path' => '/var/db',
	'varlog_path' => '/var/log',
	'conf_path' => '/conf',
	'cf_conf_path' => '/cf/conf',
	'unbound_chroot_path' => '/var/unbound',
	'xml_rootobj' => 'pfsense',
	'product_name' => 'pfSense',
	'product_label' => 'pfSense',
	'product_version' => trim(file_get_contents('/etc/version')),
];

function g_get($key, $default = null) {
	return $GLOBALS['g'][$key] ?? $default;
}

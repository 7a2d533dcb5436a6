<?php
/* The packet filter is not run. Its reloads are counted. */
require_once 'lab.inc';

function filter_configure() {
	lab_count('filter_reloads');
}

function filter_configure_sync() {
	lab_count('filter_reloads');
	return 0;
}

<?php
require_once 'util.inc';

function is_service_running($name) {
	return is_process_running($name);
}

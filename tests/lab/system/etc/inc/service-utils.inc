<?php
require_once 'util.inc';

function is_service_running($name) {
	return is_process_running($name);
}

function stop_service($name) {
	lab_stop($name);
}

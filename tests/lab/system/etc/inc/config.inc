<?php
/* Including this file loads the config. */
require_once 'config.lib.inc';

$GLOBALS['config'] = lab_read_config(true);

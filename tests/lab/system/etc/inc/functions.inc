<?php
require_once 'certs.inc';
require_once 'interfaces.inc';
require_once 'services.inc';
require_once 'system.inc';
